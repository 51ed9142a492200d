import { CutoverError } from '../core/errors.ts';
import { shimEndpoint } from '../parity/usage.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import type { Config } from './config.ts';

/** An endpoint as people write it, where the root one needs a name that shows. */
export function writtenEndpoint(endpoint: string): string {
  return endpoint === ROOT_ENDPOINT ? '/mcp' : endpoint;
}

export function endpointsOf(config: Config): string[] {
  return [ROOT_ENDPOINT, ...config.endpoints.keys(), ...[...config.legacy.keys()].map(shimEndpoint)];
}

export function findEndpoint(config: Config, written: string): string {
  const known = endpointsOf(config);
  const endpoint = known.find((name) => writtenEndpoint(name) === written);
  if (endpoint !== undefined) return endpoint;
  const hint = `The configuration has: ${known.map(writtenEndpoint).join(', ')}.`;
  throw new CutoverError('not_found', `No endpoint is named "${written}".`, hint);
}
