import { buildDigest } from '../core/build.ts';
import type { Gate } from '../decommission/gate.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import type { Gateway } from '../unified-server/gateway/gateway.ts';
import { overviewOf } from '../unified-server/gateway/overview.ts';
import type { Mount } from '../unified-server/mcp/http-server.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import type { Runtime } from './runtime.ts';

/** The console, which is loaded on its first request. `endpoints` are the recorded ones that are served. */
export function consoleMounts(
  runtime: Runtime,
  endpoints: ReadonlyMap<string, ToolSource>,
  gateway: Gateway,
  signal: AbortSignal,
): Map<string, Mount> {
  const { config, log, state, tokens, secrets, logger } = runtime;
  const gates = new Map<string, Gate>();
  async function gateOf(shim: string): Promise<Gate> {
    const { openGate } = await import('./gate.ts');
    const gate = gates.get(shim) ?? openGate(runtime, shim);
    gates.set(shim, gate);
    return gate;
  }
  const load = async (): Promise<Mount> =>
    (await import('../console/mount.ts')).mountConsole({
      shims: new Map([...config.legacy].map(([name, { product, instance }]) => [name, `${product}/${instance}`])),
      targets: targetDigests(config),
      build: buildDigest(runtime.config.extensions.files),
      argumentNames: config.argumentNames,
      tools: endpoints.get(ROOT_ENDPOINT),
      authenticate: (token) => tokens.authenticate(token),
      gateOf,
      gateway,
      overview: (context) => overviewOf(gateway, context),
      log,
      state,
      secrets,
      logger,
      signal,
    });
  let loaded: Promise<Mount> | undefined;
  const mount: Mount = async (request, response) => {
    loaded ??= load();
    return (await loaded)(request, response);
  };
  return new Map([['/console', mount]]);
}
