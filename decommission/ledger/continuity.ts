import type { LogEvent } from '../../streams/events.ts';
import { addSequence, type Ranges } from '../../streams/sequence-set.ts';
import { UNBROKEN_MS } from './watch.ts';

/** One machine's file of events. */
interface Store {
  seen: Ranges;
  lastAt: number;
  /** Its writers that may still be serving this shim, with their last heartbeat and what they started on. */
  serving: Map<string, { heardAt: number; running?: string }>;
}

/** Whether the log is whole. A store numbers all its events, so even a writer that is missing entirely leaves a gap. */
export interface Continuity {
  stores: Map<string, Store>;
  writers: Map<string, Ranges>;
  /** The time of the latest event that came after a gap. */
  lastGapAt: number;
}

export function emptyContinuity(): Continuity {
  return { stores: new Map(), writers: new Map(), lastGapAt: 0 };
}

/** Says whether the event is new. */
export function observeContinuity(continuity: Continuity, event: LogEvent, at: number, shim: string): boolean {
  const ofWriter = continuity.writers.get(event.writer) ?? [];
  const store = continuity.stores.get(event.store) ?? { seen: [], lastAt: at, serving: new Map() };
  const skips = event.seq > lastOf(ofWriter) + 1 || event.position > lastOf(store.seen) + 1;
  if (!addSequence(ofWriter, event.seq)) return false;
  addSequence(store.seen, event.position);
  continuity.writers.set(event.writer, ofWriter);
  continuity.stores.set(event.store, store);

  if (skips) continuity.lastGapAt = Math.max(continuity.lastGapAt, at);
  store.lastAt = Math.max(store.lastAt, at);
  if (event.type !== 'heartbeat') return true;
  if (event.phase === 'stop') store.serving.delete(event.writer);
  else if (event.watching.includes(shim))
    store.serving.set(event.writer, { heardAt: at, running: event.running?.[shim] });
  // Events leave a machine in order, so this one shows that a writer that fell silent before it left no more.
  for (const [writer, { heardAt }] of store.serving) if (at - heardAt > UNBROKEN_MS) store.serving.delete(writer);
  return true;
}

export function lostEvents({ stores, writers }: Continuity): number {
  const missing = (all: Ranges[]): number => all.reduce((sum, ranges) => sum + lastOf(ranges) - sizeOf(ranges), 0);
  return Math.max(missing([...stores.values()].map(({ seen }) => seen)), missing([...writers.values()]));
}

export function seenEvents({ stores }: Continuity): number {
  return [...stores.values()].reduce((sum, { seen }) => sum + sizeOf(seen), 0);
}

export function reachesFurther({ stores }: Continuity, than: Continuity): boolean {
  return [...stores].some(([id, { seen }]) => lastOf(seen) > lastOf(than.stores.get(id)?.seen ?? []));
}

/** When each machine that was serving the shim, and never said that it stopped, was last heard from. */
export function lastHeard({ stores }: Continuity): number[] {
  return [...stores.values()].filter(({ serving }) => serving.size > 0).map(({ lastAt }) => lastAt);
}

/** The build and entry of each process that may still be serving the shim. */
export function runningNow({ stores }: Continuity): (string | undefined)[] {
  return [...stores.values()].flatMap(({ serving }) => [...serving.values()].map(({ running }) => running));
}

/** The last position that was read of each store. */
export function reachOf({ stores }: Continuity): Record<string, number> {
  return Object.fromEntries([...stores].map(([id, { seen }]) => [id, lastOf(seen)]));
}

function lastOf(ranges: Ranges): number {
  return ranges.at(-1)?.[1] ?? 0;
}

function sizeOf(ranges: Ranges): number {
  return ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0);
}
