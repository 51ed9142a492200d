import { createInterface } from 'node:readline';
import type { LogEvent } from '../../streams/events.ts';
import { product, spawnCommand, workspace } from '../../testing/cutover.ts';
import { ITEMS_SQL, type Seen } from '../../testing/load.ts';
import { queryOnce, startPostgres } from '../../testing/postgres.ts';
import { until } from '../../testing/until.ts';

/** What a scenario counted, and whether that is what the docs promise. */
export interface Outcome {
  counts: Record<string, unknown>;
  holds: boolean;
}

/** `quick` is the form that the tests run. */
export type Scenario = (quick: boolean) => Promise<Outcome>;

export async function startShop() {
  const postgres = await startPostgres();
  await queryOnce(postgres.url, ITEMS_SQL);
  return { postgres, products: { shop: product(postgres.url, ['public']) } };
}

/** One machine with a token for `shop`. */
export async function machine(config: object) {
  const place = workspace(config);
  return { ...place, bearer: await place.token('--grant', 'shop/prod') };
}

/** The whole log, as `log export` prints it. */
export async function* exported(dir: string): AsyncIterable<LogEvent> {
  const { child, exited, stderr } = spawnCommand(dir, ['log', 'export']);
  for await (const line of createInterface({ input: child.stdout })) yield JSON.parse(line);
  if ((await exited)[0] !== 0 || stderr().includes('Printing only')) throw new Error(`The export failed: ${stderr()}`);
}

/** Compares what callers saw with the log. A call whose answer never arrived may be in it, but only once. */
export async function audit(dir: string, { answered, right, wrong, errors, unanswered }: Seen): Promise<Outcome> {
  const times = new Map<number, number>();
  for await (const event of exported(dir)) {
    const [n] = (event.type === 'call' && (event.arguments.params as number[] | undefined)) || [];
    if (n !== undefined) times.set(n, (times.get(n) ?? 0) + 1);
  }
  const missing = answered.filter((n) => !times.has(n)).length;
  const doubled = [...times.values()].filter((count) => count > 1).length;
  return {
    counts: { answered: answered.length, logged: times.size, missing, doubled, wrong, errors, unanswered },
    holds: right > 0 && missing + doubled + wrong === 0,
  };
}

export async function backlogOf(url: string): Promise<number> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  return Number(/^cutover_nats_backlog_events (\S+)/m.exec(metrics)?.[1]);
}

/** How many seconds the servers themselves take to ship what waits. */
export async function secondsToDrain(...urls: string[]): Promise<number> {
  const start = performance.now();
  for (const url of urls) await until('the backlog has drained', async () => (await backlogOf(url)) === 0, 600_000);
  return (performance.now() - start) / 1000;
}

export function noneFailed({ answered, right, unanswered }: Seen): boolean {
  return right === answered.length && unanswered === 0;
}
