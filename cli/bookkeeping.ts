import { counted } from '../core/words.ts';
import { Bookkeeper } from '../decommission/bookkeeper.ts';
import { prepareSummaries } from '../decommission/summaries.ts';
import { applyRetention, type Trimmable } from '../streams/retention.ts';
import type { Runtime } from './runtime.ts';

const bookkeepers = new WeakMap<Runtime['shelf'], Bookkeeper>();

/** One for each shelf. It is no part of the runtime, so that a server answers before the ledgers' code is loaded. */
export function bookkeeperOf(runtime: Runtime): Bookkeeper {
  return bookkeepers.getOrInsertComputed(runtime.shelf, () => new Bookkeeper(runtime, runtime.logger));
}

export async function trimLog(runtime: Runtime, signal?: AbortSignal, now = Date.now()): Promise<void> {
  const { config, log, logger, trimmable } = runtime;
  const summarised = () => prepareSummaries(log, bookkeeperOf(runtime), signal);
  async function trim(place: string, events: Trimmable, prepare?: typeof summarised): Promise<void> {
    const count = await applyRetention(events, config.retention, now, prepare);
    if (count > 0) logger.info({ count }, `Retention removed ${counted(count, 'event')} from ${place}.`);
  }
  if (trimmable.shipped) await trim("this machine's store", trimmable.shipped);
  await trim('the log', trimmable.log, summarised);
}
