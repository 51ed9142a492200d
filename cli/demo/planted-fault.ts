import { join } from 'node:path';
import { Shutdown } from '../../core/shutdown.ts';
import { openCatalogue } from '../catalogue.ts';
import type { Invocation } from '../invocation.ts';
import { type IsolationReport, runIsolation } from '../isolation.ts';
import { openRuntime } from '../runtime.ts';
import { openService, serveHttp } from '../server.ts';
import type { Stage } from './stage.ts';

/** Checks a second server, on which two products have each other's databases. It has a log of its own. */
export async function checkSwapped(
  stage: Stage,
  invocation: Invocation,
  pair: [string, string],
): Promise<IsolationReport> {
  const { config } = stage.runtime;
  const shutdown = new Shutdown();
  try {
    const apart = { ...config, nats: undefined, legacy: new Map(), dataDir: join(config.baseDir, 'planted') };
    const runtime = await openRuntime({ ...invocation, shutdown }, apart);
    const otherOf = (name: string): string => (pair.includes(name) ? (pair.find((one) => one !== name) ?? name) : name);
    const products = new Map([...config.products].map(([name, product]) => [otherOf(name), product]));
    const faulty = openCatalogue({ ...runtime, config: { ...apart, products } });
    const { url } = await serveHttp(runtime, await openService(runtime, faulty));
    return await runIsolation(runtime, { url, signal: invocation.signal });
  } finally {
    await shutdown.close();
  }
}
