import { resolve } from 'node:path';
import { createLogger, type Logger } from '../core/logger.ts';
import type { Secrets } from '../core/secrets.ts';
import type { Shutdown } from '../core/shutdown.ts';
import { natsServers } from '../streams/nats-config.ts';
import { openStreams, type Streams } from '../streams/open.ts';
import { Tokens } from '../unified-server/access/tokens.ts';
import { type Config, loadConfig, secretsOf } from './config.ts';
import type { Invocation } from './invocation.ts';

/** What every command with a configuration works with. */
export interface Runtime extends Streams {
  config: Config;
  secrets: Secrets;
  logger: Logger;
  tokens: Tokens;
  shutdown: Shutdown;
}

export function configPath({ cwd, options }: Invocation): string {
  return resolve(cwd, options.config ?? 'cutover.yaml');
}

export function configOf(invocation: Invocation): Config {
  return loadConfig(configPath(invocation), invocation.environment);
}

export async function openRuntime(invocation: Invocation, config: Config = configOf(invocation)): Promise<Runtime> {
  const { shutdown } = invocation;
  const secrets = secretsOf(config);
  for (const { credentials } of config.nats ? natsServers(config.nats.url) : []) {
    secrets.add(credentials.pass ?? credentials.token);
  }
  const logger = createLogger(secrets, invocation.stderr, config.logLevel);
  const streams = await openStreams({ dataDir: config.dataDir, nats: config.nats, logger }, shutdown);
  const tokens = new Tokens(streams.state, streams.log);
  return { ...streams, config, secrets, logger, shutdown, tokens };
}
