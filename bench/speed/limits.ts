import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { product, spawnCommand, workspace } from '../../testing/cutover.ts';
import { OLD_TOKEN, SERVER_POSTGRES } from '../../testing/legacy.ts';
import { post } from '../../testing/load.ts';
import { megabytesOf } from '../../testing/process-stats.ts';
import { type Contender, contenders } from './contenders.ts';
import { behindDelay } from './delay.ts';
import { overStdio } from './running.ts';
import { oneAtATime, type Probes, percentile } from './timing.ts';
import { type Workload, workloads } from './workloads.ts';

const RUNS = 9;
const REPLAYED = 20_000;
const DISTANCE_MS = 2;

export const LIMITS_HEAD = '| What | Measured | Limit |\n|---|--:|--:|';

/** Something of ours alone that has to stay within a figure. */
export interface Limit {
  title: string;
  unit: string;
  most?: number;
  least?: number;
  measure(shop: string): Promise<number>;
}

const [ours] = contenders as [Contender];
const rowsFor = (contender: Contender) => ((n) => (workloads.row as Workload).probe(contender, n)) as Probes;
const legacyRows = rowsFor({ ...ours, query: (sql) => ({ name: 'query', arguments: { sql } }) });

async function medianMs(work: () => Promise<unknown>, after?: () => Promise<unknown>): Promise<number> {
  const lengths = [];
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    await work();
    lengths.push(performance.now() - start);
    await after?.();
  }
  return percentile(lengths, 0.5);
}

/** A shim in front of the real `server-postgres`. */
async function shim(shop: string) {
  const old = { preset: 'server-postgres', command: process.execPath, args: [SERVER_POSTGRES, shop], token: OLD_TOKEN };
  const place = workspace({
    products: { shop: product(shop, ['public']) },
    legacy: { old: { ...old, product: 'shop' } },
  });
  const server = await place.spawnServer();
  async function ask(body: string): Promise<string> {
    const { name, arguments: given } = JSON.parse(body).params;
    return (await post(`${server.url}/legacy/old/mcp`, OLD_TOKEN, name, given))[1];
  }
  return { ...place, server, ask };
}

async function replayShare(shop: string): Promise<number> {
  const { dir, ask, server } = await shim(shop);
  const body = (n: number): string => JSON.stringify(legacyRows(n));
  for (let n = 0; n < REPLAYED; n += 16) await Promise.all(Array.from({ length: 16 }, (_, k) => ask(body(n + k))));
  server.child.kill();
  await server.exited;

  const legacy = await overStdio({ command: [process.execPath, SERVER_POSTGRES, shop] });
  const alone = await Promise.all([0, 1, 2, 3].map(() => oneAtATime(legacy.ask, legacyRows, 5)));
  await legacy.stop();
  const start = performance.now();
  const { counts } = JSON.parse(await text(spawnCommand(dir, ['parity', 'replay', 'old', '--json']).child.stdout));
  const rate = REPLAYED / ((performance.now() - start) / 1000);
  if (counts.match !== REPLAYED) throw new Error(`The replay gave ${JSON.stringify(counts)}.`);
  return (100 * rate) / alone.reduce((sum, { calls, seconds }) => sum + calls / seconds, 0);
}

export const limits: Record<string, Limit> = {
  shadow: {
    title: 'What `shadow` adds to the p50 of `legacy`, at about 300 calls a second',
    unit: 'ms',
    most: 0.5,
    async measure(shop) {
      const { succeed, ask, server } = await shim(shop);
      async function p50In(mode: string, seconds: number): Promise<number> {
        await succeed('route', 'old', mode);
        return (await oneAtATime(ask, legacyRows, seconds, () => sleep(3))).p50;
      }
      await p50In('shadow', 8);
      // In turns, since the machine's own speed drifts by more than the limit.
      const added = [];
      for (let run = 0; run < RUNS; run++) added.push((await p50In('shadow', 1)) - (await p50In('legacy', 1)));
      server.child.kill();
      return percentile(added, 0.5);
    },
  },
  replay: {
    title: "Replay's rate against that of `server-postgres` alone, both four at a time",
    unit: '%',
    least: 80,
    measure: replayShare,
  },
  'replay-far': {
    title: `The same, with the database ${DISTANCE_MS} ms away`,
    unit: '%',
    least: 80,
    measure: async (shop) => replayShare(await behindDelay(shop, DISTANCE_MS)),
  },
  start: {
    title: 'From starting `serve --stdio` to the answer of its first query',
    unit: 'ms',
    most: 500,
    async measure(shop) {
      const launch = await ours.launch(shop);
      let server: Awaited<ReturnType<typeof overStdio>>;
      async function firstCall(): Promise<void> {
        server = await overStdio(launch);
        await oneAtATime(server.ask, rowsFor(ours), 0);
      }
      return medianMs(firstCall, () => server.stop());
    },
  },
  help: {
    title: '`--help`',
    unit: 'ms',
    most: 150,
    measure: () =>
      medianMs(async () => {
        const { exited, stderr } = spawnCommand('.', ['--help']);
        if ((await exited)[0] !== 0) throw new Error(`--help failed: ${stderr()}`);
      }),
  },
  idle: {
    title: 'Memory of an idle server with 100 products',
    unit: 'MB',
    most: 150,
    async measure(shop) {
      const products = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`product${n}`, product(shop)]));
      const { child } = await workspace({ products }).spawnServer();
      // Its upkeep has then run once.
      await sleep(7000);
      return megabytesOf(child.pid, 'VmRSS');
    },
  },
};
