import { counted, listed } from '../../core/words.ts';
import { type Criterion, combined, fail, unknown } from './criterion.ts';

export const names: Criterion = {
  id: 'names',
  judge({ ledger, subject }) {
    const used = [...ledger.usage.tools];
    if (used.length === 0) return unknown('No call to this shim is logged. Point its callers at it.');
    const obstacles = used
      .filter(([, { breaking }]) => breaking > 0)
      .map(([tool, { breaking, problem }]) =>
        fail(`${counted(breaking, 'call')} of \`${tool}\` would be refused: ${problem}.`),
      );
    const shimOnly = used.map(([tool]) => tool).filter((tool) => !subject.builtInNames.has(tool));
    const note = shimOnly.length > 0 ? ` Only the shim has: ${listed(shimOnly)}.` : '';
    return combined(
      obstacles,
      `Callers used ${counted(used.length, 'tool')}, and every call is valid in \`unified\`.${note}`,
    );
  },
};
