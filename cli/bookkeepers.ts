import { Bookkeeper } from '../decommission/bookkeeper.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { Runtime } from './runtime.ts';

const byLog = new WeakMap<EventLog, Map<string, Bookkeeper>>();

/** One for each shim in a process, so that the console finds what the upkeep has read. */
export function bookkeeperOf({ log, config }: Runtime, shim: string): Bookkeeper {
  const known = byLog.get(log) ?? new Map<string, Bookkeeper>();
  const bookkeeper = known.get(shim) ?? new Bookkeeper(log, config.dataDir, shim);
  byLog.set(log, known.set(shim, bookkeeper));
  return bookkeeper;
}
