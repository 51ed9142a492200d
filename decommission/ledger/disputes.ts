import { type EventOf, isDisputed, type Stamp } from '../../streams/events.ts';
import type { Subject } from '../subject.ts';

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
  /** Each other one on which it has since matched or been waived, the latest last. */
  settled: Map<string, Support>;
}

export interface Disputes {
  byCall: Map<string, Dispute>;
  /** Each build and configuration, numbered in the order of their first verdicts. */
  stamps: Map<string, number>;
}

export function emptyDisputes(): Disputes {
  return { byCall: new Map(), stamps: new Map() };
}

export function keyOf({ build, configuration }: Stamp): string {
  return `${build}/${configuration}`;
}

export function supportOf({ waivers = [] }: EventOf<'verdict'>, at: number): Support {
  return { at, waivers: waivers.map(({ name }) => name) };
}

export function observeDispute({ byCall, stamps: order }: Disputes, event: EventOf<'verdict'>, at: number): void {
  const key = keyOf(event);
  if (!order.has(key)) order.set(key, order.size);
  const known = byCall.get(event.call);
  if (isDisputed(event)) {
    const stamps = known?.stamps ?? new Set<string>();
    // A waiver predicted this very difference, so renewing it is enough, though that leaves the stamp as it is.
    if (!event.expired?.length) stamps.add(key);
    byCall.set(event.call, { event, stamps, stampsBefore: order.size, settled: new Map() });
  } else if (known && (event.verdict === 'match' || event.verdict === 'waived') && !known.stamps.has(key)) {
    known.settled.delete(key);
    known.settled.set(key, supportOf(event, at));
  }
}

export function isInForce(
  { waivers }: Pick<Support, 'waivers'>,
  subject: Pick<Subject, 'waivers'>,
  now: number,
): boolean {
  return waivers.every((name) => Object.hasOwn(subject.waivers, name) && (subject.waivers[name] as number) > now);
}

/** A good retry on the build and configuration that failed settles nothing: a race looks just like that. */
export function openDisputes(disputes: Disputes, subject: Pick<Subject, 'stamp' | 'waivers'>, now: number): Dispute[] {
  const current = keyOf(subject.stamp);
  return [...disputes.byCall.values()].filter(({ settled, stamps, stampsBefore }) => {
    // A process that is still on an earlier build shows nothing about a later one.
    const counts = (key: string): boolean => key === current || (disputes.stamps.get(key) as number) >= stampsBefore;
    const [, support] = [...settled].findLast(([key]) => counts(key)) ?? [];
    return !support || !isInForce(support, subject, now) || stamps.has(current);
  });
}
