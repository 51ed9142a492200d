import type { Logger } from '../core/logger.ts';
import type { Shutdown } from '../core/shutdown.ts';
import type { EventLog } from './event-log.ts';
import type { EventStore } from './event-store.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import { NatsLog } from './nats-log.ts';
import { NatsShelf } from './nats-shelf.ts';
import type { Streams } from './open.ts';
import { Shipper } from './shipper.ts';
import { stateOn } from './state.ts';
import type { StateFile } from './state-file.ts';
import { StateSync } from './state-sync.ts';
import { trimmableStream } from './stream-trimming.ts';

/** Puts NATS behind this machine's files. It opens whether NATS answers or not. */
export async function openOnNats(
  { stateFile, store, localLog }: { stateFile: StateFile; store: EventStore; localLog: EventLog },
  config: NatsConfig,
  logger: Logger,
  shutdown: Shutdown,
): Promise<Streams> {
  const shipper = new Shipper(store, config, logger);
  const log = shutdown.own(new NatsLog(localLog, shipper, config, logger));
  const sync = shutdown.own(new StateSync(stateFile, config, logger));
  await sync.start();
  return {
    log,
    localLog,
    shelf: shutdown.own(new NatsShelf(config)),
    state: stateOn(stateFile, sync),
    trimmable: {
      log: trimmableStream(shutdown.own(new KeptLink(config)), shipper),
      shipped: store.trimmable(() => shipper.shipped),
    },
    replica: { backlog: () => store.end() - shipper.shipped, syncedAt: () => sync.syncedAt },
  };
}
