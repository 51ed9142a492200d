import type { Gateway } from '../../unified-server/gateway/gateway.ts';
import type { Recorder } from '../../unified-server/mcp/recorded.ts';
import type { Targets } from '../../unified-server/postgres/targets.ts';
import type { Runtime } from '../runtime.ts';

/** The state is compared with NATS several times a second, so a copy this old means an outage. */
const NATS_SILENT_SECONDS = 5;

/** The parts of a running server whose condition is reported. */
export interface Watched {
  runtime: Runtime;
  targets: Targets;
  gateway: Gateway;
  recorder: Recorder;
}

/** Asking commits the events that wait, so a store that has recovered shows it without a call. */
export function isWritable({ log }: Runtime): boolean {
  try {
    log.assertWritable();
    return true;
  } catch {
    return false;
  }
}

/** A copy that has never been compared is at least as old as the process. */
export function stateAgeSeconds({ replica }: Runtime): number {
  if (!replica) return 0;
  const syncedAt = replica.syncedAt();
  return syncedAt === undefined ? process.uptime() : (Date.now() - syncedAt) / 1000;
}

function natsOf(runtime: Runtime): 'unused' | 'up' | 'down' {
  if (!runtime.replica) return 'unused';
  return runtime.replica.syncedAt() !== undefined && stateAgeSeconds(runtime) < NATS_SILENT_SECONDS ? 'up' : 'down';
}

/** Anyone may read it, so it holds no names. Only a server that can take no call at all is not `ready`. */
export function readinessOf({ runtime, targets, gateway }: Watched, draining: boolean) {
  const writable = isWritable(runtime);
  return {
    ready: writable && !draining,
    draining,
    store: writable ? 'writable' : 'unwritable',
    nats: natsOf(runtime),
    databasesDown: targets.all.filter(({ pool }) => pool.isDown).length,
    serversDown: [...gateway.servers.values()].filter(({ health }) => health.status === 'down').length,
  };
}
