import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { oldTokens } from '../legacy-shims/old-token.ts';
import { fixedAtStart } from '../parity/configuration.ts';
import { shimEndpoint } from '../parity/usage.ts';
import type { State } from '../streams/state.ts';
import type { SignIn } from '../unified-server/access/jwt.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import { GatewayFiles } from '../unified-server/files/gateway-files.ts';
import { fileRoutes } from '../unified-server/files/routes.ts';
import type { GatewayConfig } from '../unified-server/gateway/config.ts';
import { Gateway } from '../unified-server/gateway/gateway.ts';
import { Switches } from '../unified-server/gateway/switches.ts';
import { type HttpOptions, type HttpServer, listen } from '../unified-server/mcp/http-server.ts';
import { Recorder } from '../unified-server/mcp/recorded.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { restRoutes } from '../unified-server/rest/routes.ts';
import { openCatalogue } from './catalogue.ts';
import { drainMsOf } from './config.ts';
import type { Runtime } from './runtime.ts';

/** Everything that is served, before a transport is put in front of it. */
export interface Service
  extends Pick<HttpOptions, 'endpoints' | 'probes' | 'mounts' | 'below' | 'authenticate' | 'signIn' | 'recorder'> {
  gateway: Gateway;
  /** Applies the gateway's part of a new configuration. `endpoints` changes with it. */
  reconfigure(config: GatewayConfig): Promise<void>;
}

export async function openService(runtime: Runtime, builtIn: ToolSource = openCatalogue(runtime)): Promise<Service> {
  const { config, state, log, logger, shutdown } = runtime;
  const shims: [string, ToolSource][] = [];
  for (const name of config.legacy.keys())
    shims.push([shimEndpoint(name), (await import('./shims.ts')).openShim(runtime, name, builtIn)]);
  const id = await deploymentId(state);
  const { baseDir, dataDir } = config;
  const files = shutdown.own(
    new GatewayFiles({ quotas: config.files, nats: config.nats, baseDir, dataDir, clock: Date.now, logger }),
  );
  const gateway = shutdown.own(
    new Gateway({ id, baseDir, builtIn, files, switches: new Switches(state, log), logger }),
  );
  const recorder = shutdown.own(new Recorder(log, runtime.secrets));
  const endpoints = new Map<string, ToolSource>(
    shims.map(([endpoint, shim]) => [endpoint, recorder.wrap(endpoint, shim)]),
  );

  let signIn: SignIn | undefined;
  async function reconfigure(next: GatewayConfig): Promise<void> {
    const earlier = gateway.config.endpoints;
    await gateway.configure(next);
    for (const server of gateway.servers.values()) server.secrets = runtime.secrets;
    if (!isDeepStrictEqual(signIn?.config, next.signIn)) {
      signIn = next.signIn && new (await import('../unified-server/access/jwt.ts')).SignIn(next.signIn, logger);
    }
    for (const name of earlier.keys()) if (!next.endpoints.has(name)) endpoints.delete(name);
    for (const name of [ROOT_ENDPOINT, ...next.endpoints.keys()]) {
      if (!endpoints.has(name)) endpoints.set(name, recorder.wrap(name, gateway.endpoint(name)));
    }
  }
  await reconfigure(config);

  const oldToken = oldTokens(config.legacy);
  const authenticate: Service['authenticate'] = (token, endpoint) =>
    oldToken(token, endpoint) ?? runtime.tokens.authenticate(token);
  const below = new Map(restRoutes(config.publicUrl)).set('files', fileRoutes(files.store, log));
  return { below, recorder, endpoints, gateway, reconfigure, authenticate, signIn: () => signIn };
}

async function deploymentId(state: State): Promise<string> {
  const identity = state.collection<string>('identity');
  const fresh = randomBytes(6).toString('hex');
  // A new replica that cannot reach NATS goes by an id of its own until it restarts.
  if (identity.get('deployment') === undefined) await identity.create('deployment', fresh).catch(() => {});
  return identity.get('deployment') ?? fresh;
}

export async function serveHttp(
  runtime: Runtime,
  service: Service,
  address = runtime.config.listen,
): Promise<HttpServer> {
  const { allowedHosts, allowedOrigins, publicUrl, trustedProxies } = runtime.config;
  return runtime.shutdown.own(
    await listen({
      ...service,
      listen: address,
      allowedHosts,
      allowedOrigins,
      publicUrl,
      trustedProxies,
      drainMs: drainMsOf(runtime.config),
      logger: runtime.logger,
    }),
  );
}

/** Says in every heartbeat from now on which shims this process serves, and on what build and entry. */
export async function announceShims(
  { config, log }: Runtime,
  watching: string[],
  transport: 'http' | 'stdio',
): Promise<void> {
  const running: Record<string, string> = {};
  for (const name of watching) running[name] = fixedAtStart((await import('./shims.ts')).stampOf(config, name, []));
  return log.watch({ watching, transport, running });
}
