import { Excerpts } from '../parity/excerpts.ts';
import { groupMismatches, type MismatchGroup } from '../parity/mismatches.ts';
import type { State } from '../streams/state.ts';
import type { Gate } from './gate.ts';
import { openDisputes } from './ledger/disputes.ts';

/** What the checklist holds open for a shim, grouped by cause. */
export async function openMismatches(gate: Gate, state: State): Promise<MismatchGroup[]> {
  const open = await gate.review(({ ledger, subject, now }) => openDisputes(ledger.disputes, subject, now));
  const excerpts = new Map(
    new Excerpts(state, gate.shim).list().map(({ cause, call, excerpt }) => [`${cause}/${call}`, excerpt]),
  );
  return groupMismatches(open.map(({ event }) => ({ event, excerpt: excerpts.get(`${event.cause}/${event.call}`) })));
}
