import type { Reason } from '../../streams/events.ts';
import type { SqlTrait } from './sql-traits.ts';
import type { Waiver } from './waiver.ts';

/** What a waiver may know a call by. */
export interface CallFacts {
  tool: string;
  call: string;
  shape?: string;
  traits: readonly SqlTrait[];
}

/** How a disputed call ended. An error's text is unset where that side gave none, or it is no longer known. */
export interface Ending {
  reason?: Reason;
  /** Of every difference that was found. */
  kinds: readonly Reason[];
  refusal?: string;
  legacyError?: string;
  candidateError?: string;
}

export function covers({ calls }: Waiver, facts: CallFacts): boolean {
  return (
    (calls.tool === undefined || calls.tool === facts.tool) &&
    (!calls.call || calls.call.includes(facts.call)) &&
    (!calls.shape || calls.shape.some((shape) => shape === facts.shape)) &&
    (!calls.has || facts.traits.includes(calls.has))
  );
}

/** Whether a waiver of whole answers predicts this ending. */
export function predicts({ legacy, candidate, difference }: Waiver, ending: Ending): boolean {
  const { reason, kinds, refusal, legacyError, candidateError } = ending;
  if (!candidate) return false;
  if (typeof candidate === 'object' && 'refusal' in candidate)
    return candidate.refusal === refusal && (!legacy || reason === 'candidate_failed');
  if (difference) return [reason, ...kinds].every((kind) => difference.some((allowed) => allowed === kind));
  const [failing, expected, text] =
    legacy === 'rows' ? ['candidate_failed', candidate, candidateError] : ['legacy_failed', legacy, legacyError];
  return reason === failing && (typeof expected !== 'object' || Boolean(text?.includes(expected.error)));
}
