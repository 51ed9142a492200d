import type { EventOf } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';

type Side = NonNullable<EventOf<'verdict'>['legacy']>;

/** The latest real calls that both sides ran. */
export type Timings = { at: number; legacy: Side; candidate: Side }[];

export interface SideHealth {
  errors: number;
  /** Over the calls that both sides answered. Unset if there were none. */
  p50?: number;
  p95?: number;
}

export interface Health {
  calls: number;
  /** Those that both sides answered. */
  timed: number;
  legacy: SideHealth;
  candidate: SideHealth;
}

export function observeTiming(
  timings: Timings,
  { source, verdict, legacy, candidate }: EventOf<'verdict'>,
  at: number,
): void {
  // A refusal that a waiver intends is no error of ours.
  if (source === 'generated' || !legacy || !candidate || (verdict === 'waived' && candidate.failed)) return;
  if (timings.push({ at, legacy, candidate }) >= 2 * MAX_REMEMBERED) timings.splice(0, MAX_REMEMBERED);
}

export function healthSince(timings: Timings, since: number): Health {
  const recent = timings.filter(({ at }) => at > since);
  const timed = recent.filter(({ legacy, candidate }) => !legacy.failed && !candidate.failed);
  const of = (side: 'legacy' | 'candidate'): SideHealth => {
    const sorted = Float64Array.from(timed, (call) => call[side].ms).sort();
    const percentile = (share: number): number | undefined => sorted[Math.ceil(share * sorted.length) - 1];
    return { errors: recent.filter((call) => call[side].failed).length, p50: percentile(0.5), p95: percentile(0.95) };
  };
  return { calls: recent.length, timed: timed.length, legacy: of('legacy'), candidate: of('candidate') };
}
