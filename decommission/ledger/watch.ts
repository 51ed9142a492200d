import type { LogEvent } from '../../streams/events.ts';
import { addSequence, type Ranges } from '../../streams/sequence-set.ts';

/** Heartbeats come every minute, so events this close together show one unbroken watch. */
const UNBROKEN_MS = 150_000;

export type Span = [from: number, to: number];

interface Writer {
  seen: Ranges;
  lastAt: number;
  /** How it serves this shim, if it does. */
  transport?: 'http' | 'stdio';
  span?: Span;
}

/** When a shim was provably running. */
export interface Watch {
  writers: Map<string, Writer>;
  spans: Span[];
}

export function emptyWatch(): Watch {
  return { writers: new Map(), spans: [] };
}

/** Says whether the event is new. */
export function observeWatch(watch: Watch, event: LogEvent, at: number, shim: string): boolean {
  const writer = watch.writers.get(event.writer) ?? { seen: [], lastAt: at };
  watch.writers.set(event.writer, writer);
  if (!addSequence(writer.seen, event.seq)) return false;
  if (event.type === 'heartbeat' && event.watching.includes(shim)) writer.transport = event.transport;
  if (writer.transport) {
    // A stdio shim's only caller is on its own machine, so a silence such as a laptop's sleep hides no call.
    const unbroken = writer.transport === 'stdio' || at - writer.lastAt <= UNBROKEN_MS;
    if (writer.span && unbroken) writer.span[1] = Math.max(writer.span[1], at);
    else {
      writer.span = [at, at];
      watch.spans.push(writer.span);
    }
  }
  writer.lastAt = Math.max(writer.lastAt, at);
  return true;
}

export function firstWatched({ spans }: Watch): number | undefined {
  return spans.reduce<number | undefined>((first, [from]) => Math.min(first ?? from, from), undefined);
}

/** The stretches between `from` and `to`, each longer than `toleranceMs`, in which no shim was running. */
export function downtimeOf({ spans }: Watch, [from, to]: Span, toleranceMs: number): Span[] {
  const gaps: Span[] = [];
  let watchedUntil = from;
  for (const [start, end] of [...spans.toSorted((one, other) => one[0] - other[0]), [to, to] as Span]) {
    const resumed = Math.min(start, to);
    if (resumed - watchedUntil > toleranceMs) gaps.push([watchedUntil, resumed]);
    watchedUntil = Math.max(watchedUntil, end);
  }
  return gaps;
}
