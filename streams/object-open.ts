import type { Clock } from '../core/clock.ts';
import type { Logger } from '../core/logger.ts';
import type { BlobStorage } from './blob-storage.ts';
import type { NatsConfig } from './nats-config.ts';

/** Only now is the NATS client loaded. It opens whether NATS answers or not. */
export async function openObjectStorage(config: NatsConfig, clock: Clock, logger: Logger): Promise<BlobStorage> {
  return new (await import('./object-storage.ts')).ObjectStorage(config, clock, logger);
}
