import { breakingReasons, type EventOf, type Stamp, type Verdict } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';

const HOUR_MS = 3_600_000;

/** A call that the two sides answered differently, or that we would refuse though legacy took it. */
export interface Dispute {
  tool: string;
  verdict: 'mismatch' | 'skipped';
  /** Each build and configuration on which it arose. */
  stamps: Set<string>;
  /** It has since matched, or been waived, on another. */
  settled: boolean;
}

export interface Comparisons {
  /** By tool, then by call: when it last counted as evidence on this build and configuration. The latest come last. */
  real: Map<string, Map<string, number>>;
  generated: Map<string, Map<string, number>>;
  /** When a real call of each shape was last compared on this build and configuration. */
  shapes: Map<string, number>;
  /** Verdicts on this build and configuration, by the start of their hour. */
  hours: Map<number, Partial<Record<Verdict, number>>>;
  /** By call, over all builds and configurations. */
  disputes: Map<string, Dispute>;
}

export function emptyComparisons(): Comparisons {
  return { real: new Map(), generated: new Map(), shapes: new Map(), hours: new Map(), disputes: new Map() };
}

export function observeVerdict(comparisons: Comparisons, event: EventOf<'verdict'>, at: number, current: Stamp): void {
  observeDispute(comparisons.disputes, event);
  if (keyOf(event) !== keyOf(current)) return;

  const real = event.source !== 'generated';
  if (real) {
    const hour = at - (at % HOUR_MS);
    const counts = comparisons.hours.get(hour) ?? {};
    comparisons.hours.set(hour, { ...counts, [event.verdict]: (counts[event.verdict] ?? 0) + 1 });
  }
  if (real && event.shape && event.verdict !== 'skipped') comparisons.shapes.set(event.shape, at);
  if (!event.evidence) return;
  const byTool = real ? comparisons.real : comparisons.generated;
  const calls = byTool.get(event.tool) ?? new Map<string, number>();
  calls.delete(event.call);
  byTool.set(event.tool, calls.set(event.call, at));
  if (calls.size > MAX_REMEMBERED) calls.delete(calls.keys().next().value as string);
}

/** A good retry on the build and configuration that failed settles nothing: a race looks just like that. */
export function openDisputes({ disputes }: Comparisons, current: Stamp): Dispute[] {
  return [...disputes.values()].filter(({ settled, stamps }) => !settled || stamps.has(keyOf(current)));
}

export function verdictsSince({ hours }: Comparisons, since: number, verdict: Verdict): number {
  return [...hours].reduce((sum, [hour, counts]) => sum + (hour + HOUR_MS > since ? (counts[verdict] ?? 0) : 0), 0);
}

function observeDispute(disputes: Map<string, Dispute>, event: EventOf<'verdict'>): void {
  const { tool, verdict, reason, call } = event;
  const known = disputes.get(call);
  if (verdict === 'mismatch' || (verdict === 'skipped' && breakingReasons.some((breaking) => breaking === reason))) {
    const stamps = (known?.stamps ?? new Set<string>()).add(keyOf(event));
    disputes.set(call, { tool, verdict: known?.verdict === 'mismatch' ? 'mismatch' : verdict, stamps, settled: false });
  } else if (known && (verdict === 'match' || verdict === 'waived') && !known.stamps.has(keyOf(event))) {
    known.settled = true;
  }
}

function keyOf({ build, configuration }: Stamp): string {
  return `${build}/${configuration}`;
}
