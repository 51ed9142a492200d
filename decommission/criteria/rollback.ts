import { moment } from '../../core/words.ts';
import { type Criterion, pass, unknown } from './criterion.ts';

export const rollback: Criterion = {
  id: 'rollback',
  judge({ ledger: { decisions }, subject }) {
    if (decisions.rehearsedAt !== undefined)
      return pass(`After a return to \`legacy\`, it served a real call at ${moment(decisions.rehearsedAt)}.`);
    if (decisions.returned)
      return unknown('The shim is back in `legacy`. Leave it there until a real call has been answered.');
    return unknown(
      `From \`canary\` or \`unified\`, run \`route ${subject.stamp.shim} legacy\` and let it serve a real call.`,
    );
  },
};
