import type { Entry, EventLog } from '../streams/event-log.ts';
import type { LogEvent } from '../streams/events.ts';

const FIRST_WINDOW = 250;
const LARGEST_WINDOW = 4000;

export interface Search<Wanted extends LogEvent> {
  matches(event: LogEvent): event is Wanted;
  limit: number;
  /** Only positions between these two are looked at. */
  after?: number;
  before?: number;
  /** Asked after each stretch of the log, so a search always makes progress. */
  mayGoOn(): boolean;
}

export interface Found<Wanted extends LogEvent> {
  /** The latest first. An event that was delivered twice may be here twice. */
  entries: { position: number; event: Wanted }[];
  /** The highest position that was looked at. */
  newest: number;
  /** Set where the search stopped early: the `before` with which to go on, and the time that it got back to. */
  rest?: { before: number; at?: string };
}

/** Lets a search run for this long, which leaves a page within a second however long the log is. */
export function timeAllowance(signal: AbortSignal, lengthMs = 400): () => boolean {
  const deadline = performance.now() + lengthMs;
  return () => !signal.aborted && performance.now() < deadline;
}

/** A log reads only forwards, so this takes it in stretches from the end. */
export async function searchBack<Wanted extends LogEvent>(
  log: Pick<EventLog, 'read'>,
  { matches, limit, after = 0, before, mayGoOn }: Search<Wanted>,
): Promise<Found<Wanted>> {
  const newest = before === undefined ? await endOf(log) : before - 1;
  const entries: Found<Wanted>['entries'] = [];
  let at: string | undefined;
  for (let last = newest, size = FIRST_WINDOW; last > after; size = Math.min(2 * size, LARGEST_WINDOW)) {
    const start = Math.max(after, last - size);
    const stretch: Found<Wanted>['entries'] = [];
    let first: Entry | undefined;
    for await (const { position, event } of log.read({ after: start, repeats: true })) {
      if (position > last) break;
      first ??= { position, event };
      if (matches(event) && stretch.push({ position, event }) > limit) stretch.shift();
    }
    for (const entry of stretch.reverse()) {
      if (entries.push(entry) < limit) continue;
      const rest = entry.position > after + 1 ? { before: entry.position, at: entry.event.at } : undefined;
      return { entries, newest, rest };
    }
    last = start;
    at = first?.event.at ?? at;
    if (last > after && !mayGoOn()) return { entries, newest, rest: { before: last + 1, at } };
  }
  return { entries, newest };
}

async function endOf(log: Pick<EventLog, 'read'>): Promise<number> {
  let end = 0;
  // More than one, since the last messages of a stream may not be events.
  for await (const { position } of log.read({ after: 'end', back: FIRST_WINDOW, repeats: true })) end = position;
  return end;
}
