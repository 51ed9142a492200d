import { join } from 'node:path';
import type { Logger } from '../core/logger.ts';
import type { Shutdown } from '../core/shutdown.ts';
import { EmbeddedLog, type WriterOptions } from './embedded-log.ts';
import type { EventLog } from './event-log.ts';
import { EventStore } from './event-store.ts';
import type { NatsConfig } from './nats-config.ts';
import type { Trimmable } from './retention.ts';
import { type Shelf, shelfIn } from './shelf.ts';
import { type State, stateOn } from './state.ts';
import { StateFile } from './state-file.ts';

export interface Streams {
  log: EventLog;
  /** This machine's events alone. No decision may rest on them where `log` has other machines' too. */
  localLog: Pick<EventLog, 'read'>;
  shelf: Shelf;
  state: State;
  /** With NATS, `shipped` is this machine's copy of what the stream has. */
  trimmable: { log: Trimmable; shipped?: Trimmable };
  /** Set with NATS. */
  replica?: {
    /** How many of this machine's events the stream lacks. */
    backlog(): number;
    /** When this machine's copy of the state was last known to be current. */
    syncedAt(): number | undefined;
  };
}

export interface StreamsOptions extends WriterOptions {
  dataDir: string;
  nats?: NatsConfig;
  logger: Logger;
}

export async function openStreams(options: StreamsOptions, shutdown: Shutdown): Promise<Streams> {
  const stateFile = shutdown.own(new StateFile(options.dataDir, options.clock));
  const store = shutdown.own(new EventStore(options.dataDir));
  const localLog = new EmbeddedLog(store, options);
  const { nats, logger } = options;
  if (nats) return (await import('./open-nats.ts')).openOnNats({ stateFile, store, localLog }, nats, logger, shutdown);
  return {
    state: stateOn(stateFile),
    localLog,
    log: shutdown.own(localLog),
    shelf: shelfIn(join(options.dataDir, 'checkpoints')),
    trimmable: { log: store.trimmable() },
  };
}
