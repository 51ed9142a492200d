import { stat } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { toCutoverError } from '../core/errors.ts';
import { gatewayFields } from '../unified-server/gateway/config.ts';
import { addSecretsOf } from '../unified-server/mcp/address.ts';
import type { Config } from './config.ts';
import type { Invocation } from './invocation.ts';
import { configOf, configPath, type Runtime } from './runtime.ts';
import type { Service } from './server.ts';

/** Polling also sees an editor's rename, and the swapped link of a mounted file. */
const POLL_MS = 300;

/** Differs after each edit. Take it before reading the file, so that an edit during start-up counts too. */
export function configVersion(invocation: Invocation): Promise<string> {
  return stat(configPath(invocation)).then(
    ({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs].join(),
    () => 'unreadable',
  );
}

/** Applies each change after `version` to the gateway. A bad edit changes nothing, and is reported. */
export function followConfig(invocation: Invocation, version: string, runtime: Runtime, service: Service): void {
  const { config: started, logger, secrets, shutdown } = runtime;
  async function reload(): Promise<void> {
    try {
      const config = configOf(invocation);
      // An editor empties the file before it writes it again.
      if (config.products.size + config.servers.size + config.endpoints.size === 0)
        throw new Error('It has no product, server or endpoint.');
      for (const server of config.servers.values()) addSecretsOf(server, secrets);
      await service.reconfigure(config);
      const keys = Object.keys({ ...started, ...config }) as (keyof Config)[];
      const waiting = keys.filter((key) => !(key in gatewayFields) && !isDeepStrictEqual(started[key], config[key]));
      if (waiting.length > 0)
        logger.warn({}, `The configuration is reloaded, but a change to ${waiting.join(', ')} needs a restart.`);
      else logger.info({}, 'The configuration is reloaded.');
    } catch (error) {
      logger.error({}, `The configuration stays as it was. ${toCutoverError(error).message}`);
    }
  }

  let seen = version;
  async function poll(): Promise<void> {
    const current = await configVersion(invocation);
    if (current === seen) return;
    seen = current;
    await reload();
  }

  let polling = Promise.resolve();
  const timer = setInterval(() => {
    polling = polling.then(poll);
  }, POLL_MS).unref();
  shutdown.defer(() => {
    clearInterval(timer);
    return polling;
  });
}
