import type { EventLog } from '../streams/event-log.ts';
import type { Bookkeeper } from './bookkeeper.ts';
import { NO_SHIM, type Summary, summarise } from './ledger/summary.ts';

/** Sums up the log for every shim that it has ever named, configured here or not. Gives the step that records that. */
export async function prepareSummaries(
  log: Pick<EventLog, 'append'>,
  bookkeeper: Bookkeeper,
  signal?: AbortSignal,
): Promise<() => Promise<void>> {
  const summaries: Summary[] = [];
  const shims = new Set([NO_SHIM]);
  for (const shim of shims) {
    await bookkeeper.withLedger(
      shim,
      (ledger) => {
        for (const named of ledger.shims) shims.add(named);
        summaries.push(summarise(ledger));
      },
      signal,
    );
  }
  return async () => {
    for (const summary of summaries) await log.append(summary);
  };
}
