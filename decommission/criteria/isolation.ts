import { describeDuration } from '../../core/clock.ts';
import { counted, listed, moment } from '../../core/words.ts';
import { type Criterion, fail, pass, unknown } from './criterion.ts';

export const isolation: Criterion = {
  id: 'isolation',
  judge({ ledger: { separation }, subject, settings, now }) {
    const { failure, heldAt } = separation;
    if (failure) {
      const { from, to, at, seed } = failure;
      return fail(
        `It failed between ${from} and ${to} at ${moment(at)}, with seed ${seed}. A new build or configuration clears that.`,
      );
    }
    const { maxAge } = settings.isolation;
    const names = Object.keys(subject.targets);
    const unproven = names.filter((name) => now - (heldAt.get(name) ?? Number.NEGATIVE_INFINITY) >= maxAge);
    if (unproven.length === 0) {
      return pass(
        `It held against ${counted(names.length - 1, 'other target')} at ${moment(heldAt.get(subject.target) as number)}.`,
      );
    }
    const against = unproven.includes(subject.target) ? '' : ` against ${listed(unproven)}`;
    return unknown(
      `It has not held${against} on this build and configuration in the last ${describeDuration(maxAge)}. Run \`parity isolation\`.`,
    );
  },
};
