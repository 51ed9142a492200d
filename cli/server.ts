import { oldTokens } from '../legacy-shims/old-token.ts';
import { shimEndpoint } from '../parity/usage.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import { type HttpOptions, type HttpServer, listen } from '../unified-server/mcp/http-server.ts';
import { Recorder } from '../unified-server/mcp/recorded.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { Targets } from '../unified-server/postgres/targets.ts';
import { Catalogue } from '../unified-server/tools/catalogue.ts';
import type { Runtime } from './runtime.ts';
import { openShim } from './shims.ts';

/** Everything that is served, before a transport is put in front of it. */
export type Service = Pick<HttpOptions, 'endpoints' | 'mounts' | 'authenticate' | 'recorder'>;

/** The built-in tools. Nothing connects until the first call. */
export function openCatalogue({ config, state, shutdown, logger }: Runtime, defaultProduct?: string): Catalogue {
  const targets = shutdown.own(new Targets(config));
  return new Catalogue({ targets, argumentNames: config.argumentNames, defaultProduct, state, logger });
}

export async function openService(runtime: Runtime, builtIn: ToolSource = openCatalogue(runtime)): Promise<Service> {
  const sources = new Map<string, ToolSource>([[ROOT_ENDPOINT, builtIn]]);
  for (const name of runtime.config.legacy.keys()) sources.set(shimEndpoint(name), openShim(runtime, name, builtIn));
  const oldToken = oldTokens(runtime.config.legacy);
  const recorder = runtime.shutdown.own(new Recorder(runtime.log, runtime.secrets));
  return {
    recorder,
    endpoints: new Map([...sources].map(([endpoint, source]) => [endpoint, recorder.wrap(endpoint, source)])),
    authenticate: (token, endpoint) => oldToken(token, endpoint) ?? runtime.tokens.authenticate(token),
  };
}

export async function serveHttp(
  runtime: Runtime,
  service: Service,
  address = runtime.config.listen,
): Promise<HttpServer> {
  const { allowedHosts, allowedOrigins } = runtime.config;
  return runtime.shutdown.own(
    await listen({ ...service, listen: address, allowedHosts, allowedOrigins, logger: runtime.logger }),
  );
}
