import { digestOf } from '../../core/digest.ts';
import { counted, listed } from '../../core/words.ts';
import { lostEvents } from '../ledger/continuity.ts';
import { writtenSettings } from '../settings.ts';
import { type Case, type Criterion, pass, unknown } from './criterion.ts';

/** What operators approve. More good evidence leaves it as it is. A failure, a loss or any change of the rules does not. */
export function evidenceDigest({ ledger, subject, settings }: Case): string {
  return digestOf({
    stamp: subject.stamp,
    settings: writtenSettings(settings),
    failures: ledger.failures,
    lost: lostEvents(ledger.continuity),
    attestations: Object.fromEntries(ledger.decisions.attestations),
  });
}

export const approval: Criterion = {
  id: 'approval',
  judge(given) {
    const { approvals } = given.ledger.decisions;
    const evidence = evidenceDigest(given);
    const operators = [...(approvals.get(evidence)?.keys() ?? [])].map((name) => `\`${name}\``);
    const approved = `${listed(operators)} approved the evidence ${evidence.slice(0, 12)}.`;
    const missing = given.settings.approval.operators - operators.length;
    if (missing <= 0) return pass(approved);

    const voided = approvals.size > 0 ? 'A failure or a change has voided the earlier approvals. ' : '';
    const todo = `${counted(missing, operators.length > 0 ? 'more operator' : 'operator')} must run \`decommission approve ${given.subject.stamp.shim}\``;
    return unknown(`${operators.length > 0 ? `${approved} ` : voided}${todo} once all else passes.`);
  },
};
