// Times `decommission check` and each page's API on a long log: `npm run build && node bench/long-log.ts [EVENTS]`.
import { execFile } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { loadConfig } from '../cli/config.ts';
import { stampOf } from '../cli/shims.ts';
import { digestOfText } from '../core/digest.ts';
import { checkpointName, SAVE_AFTER_EVENTS } from '../decommission/bookkeeper.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { callDigest, shapeOf } from '../parity/shape.ts';
import { EmbeddedLog, HEARTBEAT_MS } from '../streams/embedded-log.ts';
import { EventStore } from '../streams/event-store.ts';
import type { EventBody, Stamp } from '../streams/events.ts';
import { cleanUp } from '../testing/cleanup.ts';
import { consoleApi } from '../testing/console.ts';
import { BIN, product, workspace } from '../testing/cutover.ts';
import { openLog, readEvents } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { bodyOf, overStdio } from './speed/running.ts';

const EVENTS = Number(process.argv[2] ?? 1_000_000);
/** A million events span 35 days, the default quiet period. */
const EVENT_GAP_MS = 3000;
const BATCH = 5000;
const RUNS = 5;
const LIMIT_MS = 1000;
const PRODUCTS = ['shop', 'outlet', 'billing'];
const TABLES = ['orders', 'customers', 'items', 'payments', 'refunds', 'shipments', 'invoices'];
const STATEMENTS: ((table: string, n: number) => string)[] = [
  (table, n) => `select * from app.${table} where id = ${n}`,
  (table, n) => `select id, total from app.${table} where total > ${n} order by id limit 50`,
  (table, n) => `select status, count(*), sum(total) from app.${table} where reference <> 'R-${n}' group by 1`,
  (table, n) =>
    `select t.id, c.name from app.${table} t join app.customers c on c.id = t.customer_id where c.id = ${n}`,
];

/** Shadowed traffic of three shims: a call and its verdict, and now and then a mismatch. */
function* traffic(stamps: Stamp[]): Generator<EventBody> {
  for (const { shim } of stamps) yield { type: 'mode', shim, from: 'legacy', to: 'shadow' };
  const shapes = new Map<string, string | undefined>();
  for (let n = 0; ; n++) {
    const stamp = stamps[n % stamps.length] as Stamp;
    const statement = STATEMENTS[n % STATEMENTS.length] as (typeof STATEMENTS)[number];
    const table = TABLES[n % TABLES.length] as string;
    const call = { tool: 'query', arguments: { sql: statement(table, n) } };
    const pattern = statement(table, 0);
    if (!shapes.has(pattern)) shapes.set(pattern, shapeOf(call, defaultPreset));
    const [legacy, candidate] = [4 + (n % 23), 2 + (n % 11)].map((ms) => ({ ms, failed: false }));
    const differs = n % 5000 === 0;
    const endpoint = `legacy/${stamp.shim}`;
    yield {
      type: 'call',
      ...call,
      caller: endpoint,
      client: n < 30 ? 'yearly-audit' : `job-${n % 40}`,
      address: '127.0.0.1',
      endpoint,
      product: stamp.shim,
      instance: 'prod',
      outcome: 'ok',
      ms: legacy?.ms ?? 0,
      digest: digestOfText(String(n)),
      mode: 'shadow',
      side: 'legacy',
    };
    yield {
      type: 'verdict',
      ...stamp,
      source: 'shadow',
      tool: call.tool,
      call: callDigest(call),
      shape: shapes.get(pattern),
      evidence: !differs,
      legacy,
      candidate,
      ...(differs
        ? {
            verdict: 'mismatch',
            reason: 'values',
            differences: [{ path: 'rows[0].total', legacy: 'a', candidate: 'b' }],
          }
        : { verdict: 'match', plants: { planted: 3, survived: [] } }),
    };
  }
}

/** Evidence counts only for the build that reads it, and this script runs from the source. */
async function builtDigest(): Promise<string> {
  const config = join(workspace({ products: { shop: product('postgres://127.0.0.1:1/shop') } }).dir, 'cutover.yaml');
  const { ask, stop } = await overStdio({ command: [process.execPath, BIN, 'serve', '--stdio', '--config', config] });
  const whoami = bodyOf({ method: 'tools/call', params: { name: 'whoami', arguments: {} }, expect: [] }, 1);
  const { result } = JSON.parse(await ask(whoami).finally(stop));
  return JSON.parse(result.content[0].text).server.build;
}

/** Gives a function that appends so many more events, as one run of a server. */
async function writerIn(dir: string): Promise<(count: number) => Promise<void>> {
  const config = loadConfig(join(dir, 'cutover.yaml'), {});
  const build = await builtDigest();
  const events = traffic(PRODUCTS.map((name) => ({ ...stampOf(config, name), build })));
  let now = Date.now() - (EVENTS + SAVE_AFTER_EVENTS) * EVENT_GAP_MS;
  return async (total) => {
    const store = new EventStore(config.dataDir);
    const log = new EmbeddedLog(store, { clock: () => now });
    await log.watch({ watching: PRODUCTS, transport: 'http' });
    for (let count = 1; count <= total; count++, now += EVENT_GAP_MS) {
      const committed = count % (HEARTBEAT_MS / EVENT_GAP_MS) === 0 ? log.beat() : log.append(events.next().value);
      if (count % BATCH === 0) await committed;
    }
    await log.close();
    store.close();
  };
}

/** Prints the median and the slowest run, and gives the slowest. */
async function time(name: string, work: () => Promise<unknown>, runs = RUNS): Promise<number> {
  const lengths: number[] = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    lengths.push(Math.round(performance.now() - start));
  }
  const slowest = Math.max(...lengths);
  console.log(`| ${name} | ${lengths.sort((one, other) => one - other)[runs >> 1]} | ${slowest} |`);
  return slowest;
}

async function check(dir: string, shim: string): Promise<void> {
  // The mismatches block it, so it ends with status 1.
  const argv = [BIN, 'decommission', 'check', shim, '--json'];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, argv, { cwd: dir }).catch((ended) => ended);
  if (!stdout.includes('"criteria"')) throw new Error(`The check did not run: ${stderr}`);
}

/** Gives the slowest time of all that must be within the limit. */
async function measure(nats?: { url: string }): Promise<number> {
  // Neither a check nor a page connects to a database or starts a legacy server.
  const configured = (entry = {}) => ({
    nats,
    products: Object.fromEntries(PRODUCTS.map((name) => [name, product(`postgres://127.0.0.1:1/${name}`)])),
    legacy: Object.fromEntries(PRODUCTS.map((name) => [name, { command: 'false', product: name, ...entry }])),
  });
  const place = workspace(configured());
  const append = await writerIn(place.dir);
  await append(EVENTS);
  const streams = await openLog({ dataDir: join(place.dir, '.cutover'), nats });
  await readEvents(streams.log, { after: 'end' });

  console.log(`\n| ${nats ? 'With NATS' : 'Embedded'} | Median, ms | Slowest, ms |\n| --- | --: | --: |`);
  const token = await place.token('--grant', '*/*', '--scope', 'operator');
  const server = await place.spawnServer();
  const checkpointed = async (): Promise<void> => {
    for (const shim of PRODUCTS) while (!(await streams.shelf.get(checkpointName(shim)))) await sleep(200);
  };
  await time('From the start of a server on a log with no checkpoints, until it has made them', checkpointed, 1);
  await append(SAVE_AFTER_EVENTS - 100);
  await readEvents(streams.log, { after: 'end' });

  const slowest = [await time('`decommission check`', () => check(place.dir, 'shop'))];
  if (nats) slowest.push(await time('the same, on a new machine', () => check(workspace(configured()).dir, 'outlet')));
  const ask = consoleApi(server.url, token);
  const ofShim = ['migration', 'mismatches', 'checklist'].map((page) => `${page}?shim=shop`);
  for (const path of ['session', ...ofShim, 'isolation', 'calls', 'calls?caller=yearly-audit', 'tools']) {
    const load = async (): Promise<void> => {
      const { status, text } = await ask(path);
      if (status !== 200) throw new Error(`${path}: ${text}`);
    };
    slowest.push(await time(`\`/console/api/${path}\``, load));
  }
  place.configure(configured({ preset: 'server-postgres' }));
  slowest.push(await time('`decommission check`, first after a change of preset', () => check(place.dir, 'shop'), 1));
  return Math.max(...slowest);
}

console.log(`${EVENTS.toLocaleString('en')} events. Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}.`);
for (const withNats of [false, true]) {
  try {
    if ((await measure(withNats ? { url: (await startNats()).url } : undefined)) >= LIMIT_MS) process.exitCode = 1;
  } finally {
    await cleanUp();
  }
}
