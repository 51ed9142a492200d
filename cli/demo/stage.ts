import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Shutdown } from '../../core/shutdown.ts';
import { loadConfig } from '../config.ts';
import { consoleMounts } from '../console.ts';
import type { Invocation, Report } from '../invocation.ts';
import { openMonitoredService } from '../operations/monitoring.ts';
import { openRuntime, type Runtime } from '../runtime.ts';
import { announceShims, serveHttp } from '../server.ts';
import { startUpkeep } from '../upkeep.ts';
import { type DemoProduct, startDemoDatabases } from './databases.ts';
import { startLegacyServer } from './legacy-server.ts';
import { chooseLog } from './nats.ts';

/** The quiet period of the one server that the demo retires. All other thresholds are the defaults. */
export const QUIET_MS = 2000;

export interface DemoShim {
  name: string;
  product: DemoProduct;
  /** The legacy server's static token, which its callers keep. */
  token: string;
  stopLegacy(): Promise<void>;
}

/** All that the demo runs on. Each part ends with the invocation. */
export interface Stage {
  url: string;
  configFile: string;
  log: string;
  shims: DemoShim[];
  runtime: Runtime;
  /** Runs one of our commands as a user would, and gives its JSON. `token` is their CUTOVER_TOKEN. */
  command<Json, Options = object>(
    handler: (invocation: Invocation<Options>) => Promise<Report>,
    args?: string[],
    options?: Options,
    token?: string,
  ): Promise<Json>;
}

export async function setStage(invocation: Invocation, onDatabase: () => void): Promise<Stage> {
  const { shutdown } = invocation;
  const dir = await mkdtemp(join(tmpdir(), 'cutover-demo-'));
  shutdown.defer(() => rm(dir, { recursive: true, force: true }));
  const { nats, description } = await chooseLog(invocation, dir);
  const databases = await startDemoDatabases(onDatabase);
  shutdown.defer(databases.stop);

  const shims: DemoShim[] = [];
  const products: Record<string, object> = {};
  const legacy: Record<string, object> = {};
  for (const product of databases.products) {
    const [name, token] = [`${product.name}-db`, randomBytes(16).toString('hex')];
    const server = await startLegacyServer({ name, token, databaseUrl: product.url, schema: product.schema });
    shutdown.defer(server.stop);
    shims.push({ name, product, token, stopLegacy: server.stop });
    products[product.name] = { schemas: [product.schema], instances: { prod: { url: product.url } } };
    const criteria = product.name === 'shop' ? { quiet: { period: `${QUIET_MS}ms` } } : {};
    legacy[name] = {
      criteria,
      url: server.url,
      headers: { Authorization: `Bearer ${token}` },
      token,
      product: product.name,
    };
  }
  const configFile = join(dir, 'cutover.yaml');
  await writeFile(configFile, stringify({ listen: '127.0.0.1:0', nats, products, legacy }), { mode: 0o600 });

  const runtime = await openRuntime(invocation, loadConfig(configFile, {}));
  const service = await openMonitoredService(runtime);
  const mounts = consoleMounts(runtime, service.endpoints, service.gateway, invocation.signal);
  const { url } = await serveHttp(runtime, { ...service, mounts });
  await announceShims(runtime, [...runtime.config.legacy.keys()], 'http');
  startUpkeep(runtime, [...runtime.config.legacy.keys()]);

  const command: Stage['command'] = async (handler, args = [], options, token) => {
    const own = new Shutdown();
    const given = {
      ...invocation,
      environment: { CUTOVER_TOKEN: token },
      args,
      options: { ...options, config: configFile },
      shutdown: own,
      ownsProcess: false,
    };
    return (await handler(given as never).finally(() => own.close())).json as never;
  };
  return { url, configFile, log: description, shims, runtime, command };
}
