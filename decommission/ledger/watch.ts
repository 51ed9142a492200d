import type { LogEvent } from '../../streams/events.ts';

/** Heartbeats come every minute, so events this close together show one unbroken watch. */
export const UNBROKEN_MS = 150_000;

export type Span = [from: number, to: number];

interface Writer {
  transport?: 'http' | 'stdio';
  /** Ends at its last event. */
  span: Span;
}

/** When a shim was provably running. */
export interface Watch {
  /** Those that serve this shim. */
  writers: Map<string, Writer>;
  spans: Span[];
  /** The latest time that any of them has told. */
  until: number;
}

export function emptyWatch(): Watch {
  return { writers: new Map(), spans: [], until: 0 };
}

export function observeWatch(watch: Watch, event: LogEvent, at: number, shim: string): void {
  const { writers, spans } = watch;
  const writer = writers.get(event.writer);
  if (writer) watch.until = Math.max(watch.until, at);
  // A stdio shim's only caller is on its own machine, so a silence such as a laptop's sleep hides no call.
  if (writer && (writer.transport === 'stdio' || at - writer.span[1] <= UNBROKEN_MS)) {
    writer.span[1] = Math.max(writer.span[1], at);
    return;
  }
  const announced = event.type === 'heartbeat' && event.watching.includes(shim) ? event : undefined;
  if (!writer && !announced) return;
  const span: Span = [at, at];
  spans.push(span);
  writers.set(event.writer, { transport: (announced ?? writer)?.transport, span });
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
