import type { Logger } from '../core/logger.ts';
import type { Shutdown } from '../core/shutdown.ts';
import { EmbeddedLog, type WriterOptions } from './embedded-log.ts';
import { openEmbeddedState } from './embedded-state.ts';
import type { EventLog } from './event-log.ts';
import { EventStore } from './event-store.ts';
import type { NatsConfig } from './nats-config.ts';
import type { State } from './state.ts';

export interface Streams {
  log: EventLog;
  /** This machine's events alone. No decision may rest on them where `log` has other machines' too. */
  localLog: Pick<EventLog, 'read'>;
  state: State;
}

export interface StreamsOptions extends WriterOptions {
  dataDir: string;
  nats?: NatsConfig;
  logger: Logger;
}

export async function openStreams(options: StreamsOptions, shutdown: Shutdown): Promise<Streams> {
  const state = shutdown.own(openEmbeddedState(options.dataDir, options.clock));
  const store = shutdown.own(new EventStore(options.dataDir));
  const localLog = new EmbeddedLog(store, options);
  if (!options.nats) return { state, localLog, log: shutdown.own(localLog) };
  const { NatsLog } = await import('./nats-log.ts');
  return { state, localLog, log: shutdown.own(new NatsLog(localLog, store, options.nats, options.logger)) };
}
