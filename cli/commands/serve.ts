import { homedir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { CutoverError } from '../../core/errors.ts';
import { plainName } from '../../core/names.ts';
import { shimEndpoint } from '../../parity/usage.ts';
import { localPrincipal, type Principal, ROOT_ENDPOINT } from '../../unified-server/access/principal.ts';
import { pathOf } from '../../unified-server/mcp/paths.ts';
import { serveOverStreams } from '../../unified-server/mcp/stdio.ts';
import type { ToolSource } from '../../unified-server/mcp/tool-source.ts';
import { databaseUrl } from '../../unified-server/postgres/url.ts';
import { openCatalogue } from '../catalogue.ts';
import { type Config, configSchema, locate } from '../config.ts';
import { consoleMounts } from '../console.ts';
import { endpointsOf, findEndpoint } from '../endpoints.ts';
import { type Invocation, untilAborted } from '../invocation.ts';
import { logProcessFaults } from '../operations/process-faults.ts';
import { configVersion, followConfig } from '../reload.ts';
import { configOf, openRuntime, type Runtime } from '../runtime.ts';
import { announceShims, openService, type Service, serveHttp } from '../server.ts';
import { startUpkeep } from '../upkeep.ts';

interface ServeOptions {
  stdio?: boolean;
  endpoint?: string;
}

export async function serve(invocation: Invocation<ServeOptions>): Promise<undefined> {
  const { stdio, endpoint } = invocation.options;
  const [url] = invocation.args;
  const version = await configVersion(invocation);
  const config = url === undefined ? configOf(invocation) : configForUrl(url, invocation);
  const chosen = endpoint === undefined ? undefined : [findEndpoint(config, endpoint)];
  const served = chosen ?? (stdio ? [ROOT_ENDPOINT] : endpointsOf(config));
  const watching = [...config.legacy.keys()].filter((name) => served.includes(shimEndpoint(name)));

  const runtime = await openRuntime(invocation, config);
  if (invocation.ownsProcess) logProcessFaults(runtime.logger);
  const [onlyProduct] = url === undefined ? [] : config.products.keys();
  const service = stdio
    ? await openService(runtime, openCatalogue(runtime, onlyProduct))
    : await (await import('../operations/monitoring.ts')).openMonitoredService(runtime);
  if (url === undefined) followConfig(invocation, version, runtime, service);
  startUpkeep(runtime, stdio ? watching : [...config.legacy.keys()]);
  if (stdio) await overStdio(invocation, runtime, service, served[0] as string, watching);
  else await overHttp(invocation, runtime, service, served, watching);
}

async function overHttp(
  invocation: Invocation<ServeOptions>,
  runtime: Runtime,
  service: Service,
  served: string[],
  watching: string[],
) {
  const endpoints =
    invocation.options.endpoint === undefined
      ? service.endpoints
      : new Map([...service.endpoints].filter(([name]) => served.includes(name)));
  const mounts = consoleMounts(runtime, endpoints, service.gateway, invocation.signal);
  const { url } = await serveHttp(runtime, { ...service, endpoints, mounts });
  await announceShims(runtime, watching, 'http');
  runtime.logger.info({ url, console: `${url}/console`, endpoints: served.map(pathOf) }, `Listening on ${url}`);
  await untilAborted(invocation.signal);
  runtime.logger.info({ running: service.recorder.running }, 'Stopping once the running calls have ended.');
}

async function overStdio(
  invocation: Invocation,
  runtime: Runtime,
  service: Service,
  endpoint: string,
  watching: string[],
) {
  const token = invocation.environment.CUTOVER_TOKEN;
  const identify = (): Principal | undefined =>
    token ? service.authenticate(token, endpoint) : localPrincipal(endpoint);
  const first = identify();
  if (!first?.endpoints.includes(endpoint)) {
    const hint = 'Create one with `cutover token create`, or unset it to read every product.';
    throw new CutoverError('unauthenticated', 'CUTOVER_TOKEN is not a valid token for this endpoint.', hint);
  }
  await announceShims(runtime, watching, 'stdio');
  const session = serveOverStreams(service.endpoints.get(endpoint) as ToolSource, {
    input: invocation.stdin,
    output: invocation.stdout,
    // A token that is revoked meanwhile keeps its name for the log, and loses all else.
    principal: () => identify() ?? { name: first.name, grants: [], scopes: [], endpoints: [] },
  });
  runtime.shutdown.own(session);
  await Promise.race([finished(invocation.stdin).catch(() => {}), untilAborted(invocation.signal)]);
}

/** One product, named after the database, that sees all its schemas. */
function configForUrl(url: string, { options, environment }: Invocation<ServeOptions>): Config {
  const address = databaseUrl.safeParse(url);
  const example = 'Run `cutover serve --stdio postgres://USER:PASSWORD@HOST/DATABASE`.';
  if (!address.success)
    throw new CutoverError('invalid_arguments', `The argument ${address.error.issues[0]?.message}.`, example);
  if (!options.stdio || options.config) {
    throw new CutoverError('invalid_arguments', 'A database URL goes with --stdio, and without --config.', example);
  }
  const name = plainName.safeParse(address.data.client.database).data ?? 'database';
  // A client starts us in any folder, often one that cannot be written.
  const stateHome = environment.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const products = { [name]: { schemas: ['*'], instances: { default: { url } } } };
  return locate(configSchema.parse({ dataDir: 'cutover', products }), stateHome);
}
