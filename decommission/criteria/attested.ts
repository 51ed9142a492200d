import { moment } from '../../core/words.ts';
import { type Criterion, pass, unknown } from './criterion.ts';

/** A criterion that no machine can check. It passes once an operator has attested `statement`. */
export function attested(id: string, statement: string): Criterion {
  return {
    id,
    judge({ ledger, subject }) {
      const signed = ledger.decisions.attestations.get(id);
      if (!signed)
        return unknown(
          `An operator must attest, with \`decommission attest ${subject.stamp.shim} ${id}\`: ${statement}`,
        );
      return pass(
        `\`${signed.operator}\` attested at ${moment(signed.at)}: ${statement}${signed.note ? ` (${signed.note})` : ''}`,
      );
    },
  };
}

/** Postgres keeps no time of last use for a role, so only new credentials prove that nobody goes around the shim. */
export const bypass = attested(
  'bypass',
  "the legacy server's token and database password were rotated, and only the shim holds them.",
);
