import { counted } from '../core/words.ts';
import { Bookkeeper } from '../decommission/bookkeeper.ts';
import { prepareSummaries } from '../decommission/summaries.ts';
import type { EventLog } from '../streams/event-log.ts';
import { applyRetention, type Trimmable } from '../streams/retention.ts';
import type { Runtime } from './runtime.ts';

const bookkeepers = new WeakMap<EventLog, Bookkeeper>();

/** One for each log. It is no part of the runtime, so that a server answers before the ledgers' code is loaded. */
export function bookkeeperOf(runtime: Runtime): Bookkeeper {
  return bookkeepers.getOrInsertComputed(runtime.log, () => new Bookkeeper(runtime, runtime.logger));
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
