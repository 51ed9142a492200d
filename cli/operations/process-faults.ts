import { messageOf } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';

const CRASHED = 1;

/** Sends Node's warnings and a crash through the logger. Node would print them as text, secrets and all. */
export function logProcessFaults(logger: Logger): void {
  // Node prints warnings from a listener of its own, which `--no-warnings` leaves out.
  if (process.listenerCount('warning') > 0) {
    process.removeAllListeners('warning').on('warning', (err) => logger.warn({ err }, err.message));
  }
  process.on('uncaughtException', (err) => {
    logger.error({ err }, `The process crashed: ${messageOf(err)}`);
    process.exit(CRASHED);
  });
}
