import type { Item } from '../parity/replay.ts';
import type { Ledger } from './ledger/ledger.ts';
import { allOf } from './ledger/samples.ts';
import { callOf } from './ledger/tool-use.ts';

/** The calls that a ledger remembers and that were last made in this stretch, from which the log has none left. */
export function expiredCalls({ usage }: Ledger, since: number, until: number): Item[] {
  return [...usage.tools].flatMap(([tool, samples]) =>
    [...allOf(samples).values()].flatMap((sample): Item[] | Item => {
      const { fates } = sample;
      const lastAt = Math.max(...Object.values(fates).map((fate) => fate.lastAt));
      const answered = fates.answered ? true : fates.unknown ? undefined : false;
      return lastAt >= since && lastAt <= until ? { from: 'shim', call: callOf(tool, sample), answered } : [];
    }),
  );
}
