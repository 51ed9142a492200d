import { setTimeout as sleep } from 'node:timers/promises';
import { buildDigest } from '../core/build.ts';
import { messageOf } from '../core/errors.ts';
import type { Gate } from '../decommission/gate.ts';
import { ROOT_ENDPOINT } from '../unified-server/access/principal.ts';
import type { Gateway } from '../unified-server/gateway/gateway.ts';
import { overviewOf } from '../unified-server/gateway/overview.ts';
import type { Mount } from '../unified-server/mcp/http-server.ts';
import type { ToolSource } from '../unified-server/mcp/tool-source.ts';
import { targetDigests } from '../unified-server/postgres/config.ts';
import type { Runtime } from './runtime.ts';

const REFRESH_MS = 30_000;
/** Leaves the start of the server to its first callers. */
const FIRST_REFRESH_MS = 5000;

type GateOf = (shim: string) => Promise<Gate>;

/** The console, which is loaded on its first request. `endpoints` are the recorded ones that are served. */
export function consoleMounts(
  runtime: Runtime,
  endpoints: ReadonlyMap<string, ToolSource>,
  gateway: Gateway,
  signal: AbortSignal,
): Map<string, Mount> {
  const { config, log, state, tokens, secrets, logger } = runtime;
  const gateOf = keepLedgersFresh(runtime, [...config.legacy.keys()], signal);
  const load = async (): Promise<Mount> =>
    (await import('../console/mount.ts')).mountConsole({
      shims: new Map([...config.legacy].map(([name, { product, instance }]) => [name, `${product}/${instance}`])),
      targets: targetDigests(config),
      build: buildDigest(),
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

/** Reads the log on in the background, so that a check finds little that is new. Gives the gates that do so. */
export function keepLedgersFresh(runtime: Runtime, shims: readonly string[], stopping: AbortSignal): GateOf {
  const closing = new AbortController();
  runtime.shutdown.defer(() => closing.abort());
  const signal = AbortSignal.any([stopping, closing.signal]);
  const gates = new Map<string, Gate>();

  async function gateOf(shim: string): Promise<Gate> {
    const { openGate } = await import('./gate.ts');
    const gate = gates.get(shim) ?? openGate(runtime, shim);
    gates.set(shim, gate);
    return gate;
  }

  async function refresh(shim: string): Promise<void> {
    try {
      if (!signal.aborted) await (await gateOf(shim)).review(() => {}, signal);
    } catch (error) {
      if (!signal.aborted) runtime.logger.warn({ shim }, `The ledger is falling behind. ${messageOf(error)}`);
    }
  }

  async function refreshAll(): Promise<void> {
    const waited = (length: number): Promise<boolean> => sleep(length, true, { signal, ref: false }).catch(() => false);
    for (let pause = FIRST_REFRESH_MS; await waited(pause); pause = REFRESH_MS) {
      for (const shim of shims) await refresh(shim);
    }
  }

  if (shims.length > 0) void refreshAll();
  return gateOf;
}
