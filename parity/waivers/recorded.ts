import type { BodyOf, Stamp } from '../../streams/events.ts';
import type { SideExcerpt } from '../excerpts.ts';
import type { Mismatch } from '../mismatches.ts';
import { covers, type Ending, predicts } from './scope.ts';
import { citation, inForce, type Waiver } from './waiver.ts';

export function endingOf({ event, excerpt }: Mismatch): Ending {
  const errorOf = (side: SideExcerpt | undefined): string | undefined =>
    side?.kind === 'error' ? side.text : undefined;
  return {
    reason: event.reason,
    kinds: [event.reason, ...(event.differences ?? []).map(({ reason }) => reason)].flatMap((kind) => kind ?? []),
    refusal: event.refusal,
    legacyError: errorOf(excerpt?.legacy),
    candidateError: errorOf(excerpt?.candidate),
  };
}

/**
 * The verdict that closes a mismatch without running its call, if a waiver predicts what was recorded.
 * It is never evidence, and it has no shape, since no call of that shape was compared.
 */
export function waivedAsRecorded(
  mismatch: Mismatch,
  waivers: readonly Waiver[],
  stamp: Stamp,
  now: number,
): BodyOf<'verdict'> | undefined {
  const { source, tool, call, shape, reason, refusal } = mismatch.event;
  const facts = { tool, call, shape, traits: mismatch.excerpt?.traits ?? [] };
  const waiver = inForce(waivers, now).find((one) => covers(one, facts) && predicts(one, endingOf(mismatch)));
  if (!waiver) return undefined;
  const verdict = { verdict: 'waived', evidence: false, fromRecord: true } as const;
  return { type: 'verdict', ...stamp, source, tool, call, ...verdict, reason, refusal, waivers: [citation(waiver)] };
}
