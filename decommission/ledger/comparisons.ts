import { type EventOf, isDisputed, type Stamp, type Verdict } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import type { Subject } from '../subject.ts';
import type { ToolUse } from './usage.ts';

const HOUR_MS = 3_600_000;

/** A verdict that counts, for as long as the waivers that it rests on are in force. */
export interface Support {
  at: number;
  waivers: string[];
}

/** A call that the two sides answered differently, or that we would refuse though legacy took it. */
export interface Dispute {
  /** Its latest disputed verdict. */
  event: EventOf<'verdict'>;
  /** Each build and configuration on which it arose. */
  stamps: Set<string>;
  /** How many builds and configurations the log had shown by then. */
  stampsBefore: number;
  /** It has since matched, or been waived, on another. */
  settled?: Support;
}

export type Counts = Partial<Record<Verdict, number>>;

/** `disputes` and the fields after it span every build and configuration. The rest is of this one only. */
export interface Comparisons {
  /** By tool, then by call. The latest come last. */
  real: Map<string, Map<string, Support>>;
  generated: Map<string, Map<string, Support>>;
  /** When a real call of each shape was last compared. A call that has no shape is one of its own. */
  shapes: Map<string, number>;
  /** The waivers that any verdict rests on. */
  waivers: Set<string>;
  /** Verdicts on real calls, by the start of their hour, and by tool. */
  hours: Map<number, Counts>;
  tools: Map<string, Counts>;
  plants: { planted: number; survived: number };
  /** By call. */
  disputes: Map<string, Dispute>;
  /** By shape: when a call was first and last skipped for a reason that no replay or waiver removes. */
  incomparable: Map<string, { firstAt: number; lastAt: number }>;
  /** Each build and configuration, numbered in the order of their first verdicts. */
  stamps: Map<string, number>;
}

export function emptyComparisons(): Comparisons {
  return {
    real: new Map(),
    generated: new Map(),
    shapes: new Map(),
    waivers: new Set(),
    hours: new Map(),
    tools: new Map(),
    plants: { planted: 0, survived: 0 },
    disputes: new Map(),
    incomparable: new Map(),
    stamps: new Map(),
  };
}

export function isCurrent(one: Stamp, current: Stamp): boolean {
  return one.build === current.build && one.configuration === current.configuration;
}

export function isFailure(event: EventOf<'verdict'>): boolean {
  return isDisputed(event) || (event.plants?.survived.length ?? 0) > 0;
}

export function observeVerdict(
  comparisons: Comparisons,
  event: EventOf<'verdict'>,
  at: number,
  current: Stamp,
  use: ToolUse | undefined,
): void {
  const { tool, call, verdict, reason, plants } = event;
  const support = { at, waivers: event.waivers?.map(({ name }) => name) ?? [] };
  const shape = event.shape ?? (use?.shapes.has(call) || use?.inputs.has(call) ? call : undefined);
  observeDispute(comparisons, event, support, current);
  if (shape && verdict === 'skipped' && (reason === 'redacted' || reason === 'unproven'))
    comparisons.incomparable.set(shape, { firstAt: comparisons.incomparable.get(shape)?.firstAt ?? at, lastAt: at });
  if (!isCurrent(event, current) || event.fromRecord) return;

  for (const name of support.waivers) comparisons.waivers.add(name);
  comparisons.plants.planted += plants?.planted ?? 0;
  comparisons.plants.survived += plants?.survived.length ?? 0;
  const real = event.source !== 'generated';
  if (real) {
    count(comparisons.hours, at - (at % HOUR_MS), verdict);
    count(comparisons.tools, tool, verdict);
    if (shape && verdict !== 'skipped') comparisons.shapes.set(shape, at);
  }
  if (!event.evidence) return;
  const byTool = real ? comparisons.real : comparisons.generated;
  const calls = byTool.get(tool) ?? new Map<string, Support>();
  calls.delete(call);
  byTool.set(tool, calls.set(call, support));
  // Trimmed in bulk: taking the first key of a Map again and again is slow, as it steps over those deleted.
  if (calls.size >= 2 * MAX_REMEMBERED) byTool.set(tool, new Map([...calls].slice(MAX_REMEMBERED)));
}

export function isInForce(
  { waivers }: Pick<Support, 'waivers'>,
  subject: Pick<Subject, 'waivers'>,
  now: number,
): boolean {
  return waivers.every((name) => Object.hasOwn(subject.waivers, name) && (subject.waivers[name] as number) > now);
}

/** A good retry on the build and configuration that failed settles nothing: a race looks just like that. */
export function openDisputes(
  { disputes }: Comparisons,
  subject: Pick<Subject, 'stamp' | 'waivers'>,
  now: number,
): Dispute[] {
  return [...disputes.values()].filter(
    ({ settled, stamps }) => !settled || !isInForce(settled, subject, now) || stamps.has(keyOf(subject.stamp)),
  );
}

export function verdictsSince({ hours }: Comparisons, since: number, verdict: Verdict): number {
  return [...hours].reduce((sum, [hour, counts]) => sum + (hour + HOUR_MS > since ? (counts[verdict] ?? 0) : 0), 0);
}

function observeDispute(comparisons: Comparisons, event: EventOf<'verdict'>, support: Support, current: Stamp): void {
  const { disputes, stamps: order } = comparisons;
  const key = keyOf(event);
  if (!order.has(key)) order.set(key, order.size);
  const known = disputes.get(event.call);
  if (isDisputed(event)) {
    const stamps = known?.stamps ?? new Set<string>();
    // A waiver predicted this very difference, so renewing it is enough, though that leaves the stamp as it is.
    if (!event.expired?.length) stamps.add(key);
    disputes.set(event.call, { event, stamps, stampsBefore: order.size });
  } else if (known && (event.verdict === 'match' || event.verdict === 'waived') && !known.stamps.has(key)) {
    // A process that is still on an earlier build shows nothing about a later one.
    if (isCurrent(event, current) || (order.get(key) as number) >= known.stampsBefore) known.settled = support;
  }
}

function count<Key>(byKey: Map<Key, Counts>, key: Key, verdict: Verdict): void {
  const counts = byKey.get(key) ?? {};
  counts[verdict] = (counts[verdict] ?? 0) + 1;
  byKey.set(key, counts);
}

function keyOf({ build, configuration }: Stamp): string {
  return `${build}/${configuration}`;
}
