import { CutoverError } from '../../core/errors.ts';
import type { Tried } from '../../parity/bench.ts';
import type { Job, Workers } from '../../parity/replay/shared-bench.ts';
import type { Stamp } from '../../streams/events.ts';
import type { NatsConfig } from '../../streams/nats-config.ts';
import type { Config } from '../config.ts';
import type { Runtime } from '../runtime.ts';

export function natsForWorkers({ nats }: Config): NatsConfig {
  if (nats) return nats;
  throw new CutoverError(
    'invalid_arguments',
    'Replay workers get their calls through NATS, and the configuration has no `nats`.',
    'Set `nats.url`, or replay without workers.',
  );
}

export async function openWorkers({ config, logger, shutdown }: Runtime, stamp: Stamp): Promise<Workers> {
  const nats = natsForWorkers(config);
  const { JobDispatcher } = await import('../../streams/job-dispatcher.ts');
  return shutdown.own(await JobDispatcher.open<Job, Tried>(nats, stamp, logger));
}
