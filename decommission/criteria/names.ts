import { counted, listed } from '../../core/words.ts';
import { type Criterion, combined, fail, unknown } from './criterion.ts';

export const names: Criterion = {
  id: 'names',
  judge({ ledger, subject }) {
    const used = [...ledger.tools];
    if (used.length === 0) return unknown('No call to this shim is logged. Point its callers at it.');
    const signed = ledger.decisions.attestations.get('names');
    const broken = used.filter(([, { breaking }]) => breaking > 0);
    // A call that legacy never saw may be a slip or a forgotten job, and only a person can tell which.
    const open = broken.filter(([, { answered, brokeAt = 0 }]) => answered || !signed || brokeAt > signed.at);
    const obstacles = open.map(([tool, { breaking, problem }]) =>
      fail(`${counted(breaking, 'call')} of \`${tool}\` would be refused: ${problem}.`),
    );
    if (open.length > 0 && open.every(([, { answered }]) => !answered)) {
      const todo = `\`decommission attest ${subject.stamp.shim} names\``;
      obstacles.push(fail(`Legacy answered none of them. If they are mistakes, sign them off: ${todo}.`));
    }
    const mistakes =
      broken.length > 0
        ? ` \`${signed?.operator}\` signed off mistaken calls of ${listed(broken.map(([tool]) => tool))}.`
        : '';
    const shimOnly = used
      .map(([tool]) => tool)
      .filter((tool) => subject.offered.tools.has(tool) && !subject.builtInNames.has(tool));
    const note = shimOnly.length > 0 ? ` Only the shim has: ${listed(shimOnly)}.` : '';
    return combined(
      obstacles,
      `Callers used ${counted(used.length, 'tool')}, and every ${mistakes && 'other '}call is valid in \`unified\`.${mistakes}${note}`,
    );
  },
};
