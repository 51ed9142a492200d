import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import type * as Bookkeeping from './bookkeeping.ts';
import type { Runtime } from './runtime.ts';

const EVERY_MS = 30_000;
/** Leaves the start of the server to its first callers. */
const FIRST_MS = 5000;

/** What a server does in the background: it reads the log on, so that a check finds little that is new, and trims it. */
export function startUpkeep(runtime: Runtime, shims: readonly string[]): void {
  const closing = new AbortController();
  const { signal } = closing;
  const attempt = (failure: string, work: (books: typeof Bookkeeping) => Promise<unknown>): Promise<unknown> =>
    import('./bookkeeping.ts')
      .then(work)
      .catch((error) => signal.aborted || runtime.logger.warn({}, `${failure} ${messageOf(error)}`));

  async function run(): Promise<void> {
    const waited = (length: number): Promise<boolean> => sleep(length, true, { signal, ref: false }).catch(() => false);
    for (let pause = FIRST_MS; await waited(pause); pause = EVERY_MS) {
      await attempt('The ledgers are falling behind.', (books) => books.bookkeeperOf(runtime).update(shims, signal));
      await attempt('The log cannot be trimmed.', (books) => books.trimLog(runtime, signal));
    }
  }

  void run();
  runtime.shutdown.defer(() => closing.abort());
}
