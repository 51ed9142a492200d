import { approval, evidenceDigest } from './criteria/approval.ts';
import { attested, bypass } from './criteria/attested.ts';
import { coverage } from './criteria/coverage.ts';
import type { Case, Criterion, Finding } from './criteria/criterion.ts';
import { health } from './criteria/health.ts';
import { isolation } from './criteria/isolation.ts';
import { names } from './criteria/names.ts';
import { contained } from './criteria/own.ts';
import { parity } from './criteria/parity.ts';
import { quiet } from './criteria/quiet.ts';
import { rollback } from './criteria/rollback.ts';
import { loweredThresholds } from './settings.ts';

/** These also gate the move to `canary` or `unified`. */
export const beforeRouting: readonly Criterion[] = [names, parity, isolation, health];
const afterRouting: readonly Criterion[] = [quiet, coverage, bypass, rollback];

export interface Judged extends Finding {
  id: string;
  /** Its thresholds that ask for less than the defaults. `detail` repeats them. */
  lowered?: string[];
}

export interface Checklist {
  ready: boolean;
  /** The digest that operators approve. */
  evidence: string;
  criteria: Judged[];
}

/** A pure function of events, configuration and a clock, so that anyone can recompute a decision. */
export function checklistOf(given: Case): Checklist {
  const manual = [...given.settings.manual].map(([id, statement]) => attested(id, statement));
  const own = given.subject.ownCriteria?.map(contained) ?? [];
  const thresholds = loweredThresholds(given.settings);
  const criteria = [...beforeRouting, ...afterRouting, ...manual, ...own, approval].map(({ id, judge }): Judged => {
    const { status, detail } = judge(given);
    const lowered = thresholds.get(id) ?? [];
    if (lowered.length === 0) return { id, status, detail };
    return { id, status, detail: `${detail} Weaker than the default: ${lowered.join('; ')}.`, lowered };
  });
  return { ready: criteria.every(({ status }) => status === 'pass'), evidence: evidenceDigest(given), criteria };
}
