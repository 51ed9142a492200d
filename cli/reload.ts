import { unwatchFile, watchFile } from 'node:fs';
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

/** Applies each change of the configuration file to the gateway. A bad edit changes nothing, and is reported. */
export function followConfig(invocation: Invocation, runtime: Runtime, service: Service): void {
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

  let reloading = Promise.resolve();
  const changed = (): void => {
    reloading = reloading.then(reload);
  };
  watchFile(configPath(invocation), { interval: POLL_MS, persistent: false }, changed);
  shutdown.defer(() => {
    unwatchFile(configPath(invocation), changed);
    return reloading;
  });
}
