import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import { counted } from '../core/words.ts';
import { prepareSummaries } from '../decommission/summaries.ts';
import { applyRetention, type Trimmable } from '../streams/retention.ts';
import type { Runtime } from './runtime.ts';

const EVERY_MS = 30_000;
/** Leaves the start of the server to its first callers. */
const FIRST_MS = 5000;

/** What a server does in the background: it reads the log on, so that a check finds little that is new, and trims it. */
export function startUpkeep(runtime: Runtime, shims: readonly string[]): void {
  const closing = new AbortController();
  const { signal } = closing;
  const attempt = (failure: string, work: () => Promise<unknown>): Promise<unknown> =>
    work().catch((error) => signal.aborted || runtime.logger.warn({}, `${failure} ${messageOf(error)}`));

  async function run(): Promise<void> {
    const waited = (length: number): Promise<boolean> => sleep(length, true, { signal, ref: false }).catch(() => false);
    for (let pause = FIRST_MS; await waited(pause); pause = EVERY_MS) {
      await attempt('The ledgers are falling behind.', () => runtime.bookkeeper.update(shims, signal));
      await attempt('The log cannot be trimmed.', () => trimLog(runtime, signal));
    }
  }

  void run();
  runtime.shutdown.defer(() => closing.abort());
}

export async function trimLog(runtime: Runtime, signal?: AbortSignal, now = Date.now()): Promise<void> {
  const { config, log, logger, trimmable, bookkeeper } = runtime;
  const summarised = () => prepareSummaries(log, bookkeeper, signal);
  async function trim(place: string, events: Trimmable, prepare?: typeof summarised): Promise<void> {
    const count = await applyRetention(events, config.retention, now, prepare);
    if (count > 0) logger.info({ count }, `Retention removed ${counted(count, 'event')} from ${place}.`);
  }
  if (trimmable.shipped) await trim("this machine's store", trimmable.shipped);
  await trim('the log', trimmable.log, summarised);
}
