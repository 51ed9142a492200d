import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { type Counter, Registry } from 'prom-client';
import { expect, test, vi } from 'vitest';
import which from 'which';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { gateway, scripted } from '../../testing/gateway.ts';
import { startNats } from '../../testing/nats.ts';
import { createDatabase } from '../../testing/postgres.ts';
import { freePort } from '../../testing/server-process.ts';
import { serverPostgresEntry, serveShim } from '../../testing/shims.ts';
import { EventCounts, MAX_TOOLS } from './event-counts.ts';
import { scrapeGuard } from './scrape-access.ts';

/** `fetch` would not send another Host. */
async function ask(url: string, headers = {}) {
  const [response] = (await once(get(url, { headers, agent: false }), 'response')) as [IncomingMessage];
  return { status: response.statusCode, body: await text(response) };
}

async function readiness(url: string) {
  const { status, body } = await ask(`${url}/readyz`);
  return { status, ...JSON.parse(body) };
}

async function scrape(url: string): Promise<Record<string, number>> {
  const lines = (await ask(new URL('/metrics', url).href)).body.matchAll(/^(\w.*) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}

test('probes answer any Host without a token, and a database that is down leaves the server ready', async () => {
  const nowhere = `postgres://reader@127.0.0.1:${await freePort()}/shop`;
  const { url, connect } = await workspace({ products: { shop: product(nowhere) } }).serve();
  await (await connect('--grant', 'shop/prod')).call('query', { product: 'shop', sql: 'select 1' });
  const headers = { host: 'balancer.example' };
  expect(await ask(`${url}/healthz?probe`, headers)).toEqual({ status: 200, body: '{"alive":true}' });
  const { status, body } = await ask(`${url}/readyz`, headers);
  expect([status, JSON.parse(body)]).toEqual([
    200,
    { ready: true, draining: false, store: 'writable', nats: 'unused', databasesDown: 1, serversDown: 0 },
  ]);
  expect((await ask(`${url}/mcp`, headers)).status).toBe(403);
});

test('while NATS is down the server is ready, says so, and shows the backlog', async () => {
  const nats = await startNats();
  const { url, connect } = await workspace({ nats: { url: nats.url } }).serve();
  const client = await connect();
  const backlog = async () => (await scrape(url)).cutover_nats_backlog_events;
  expect(await readiness(url)).toMatchObject({ status: 200, nats: 'up' });
  await nats.stop();
  await client.call('list_targets');
  await expect.poll(() => readiness(url)).toMatchObject({ status: 200, nats: 'down' });
  expect(await backlog()).toBeGreaterThan(0);
  expect((await scrape(url)).cutover_state_age_seconds).toBeGreaterThanOrEqual(5);
  await nats.start();
  await expect.poll(backlog).toBe(0);
  await expect.poll(() => readiness(url)).toMatchObject({ nats: 'up' });
});

test.runIf(which.sync('prlimit', { nothrow: true }))(
  'a process that can write no more refuses calls and is unready, and recovers without a call',
  async () => {
    const place = workspace({});
    const token = await place.token();
    const { url, child } = await place.spawnServer();
    const client = await connectClient(`${url}/mcp`, token);
    const limitFiles = (size: string) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${size}:`]);
    limitFiles('1');
    for (const _ of ['ran', 'did not run']) {
      expect((await client.call('list_targets')).json).toMatchObject({
        code: 'log_unavailable',
        hint: expect.stringContaining('`dataDir` is writable and has room'),
      });
    }
    expect(await readiness(url)).toMatchObject({ status: 503, ready: false, store: 'unwritable' });
    expect((await ask(`${url}/healthz`)).status).toBe(200);
    expect(await scrape(url)).toMatchObject({ cutover_store_writable: 0, cutover_log_refusals_total: 2 });
    limitFiles('unlimited');
    expect(await readiness(url)).toMatchObject({ status: 200, store: 'writable' });
    expect(await place.events('call')).toHaveLength(1);
  },
);

test('metrics count calls, and names that callers make up share one label', async () => {
  const { url: database } = await createDatabase('create schema app');
  const { url, connect } = await workspace({ products: { shop: product(database) } }).serve();
  const client = await connect('--grant', 'shop/prod');
  for (const name of ['one', 'two']) {
    await client.call('query', { product: 'shop', sql: 'select 1' });
    await client.call('query', { product: name, sql: 'select 1' });
    await client.call(name);
  }
  const metrics = await scrape(url);
  expect(Object.entries(metrics).filter(([series]) => series.startsWith('cutover_calls_total'))).toEqual([
    ['cutover_calls_total{endpoint="/mcp",tool="query",product="shop",outcome="ok"}', 2],
    ['cutover_calls_total{endpoint="/mcp",tool="query",product="(unknown)",outcome="refused"}', 2],
    ['cutover_calls_total{endpoint="/mcp",tool="(unknown)",product="",outcome="refused"}', 2],
  ]);
  expect(metrics).toMatchObject({
    'cutover_call_duration_seconds_count{endpoint="/mcp",tool="query"}': 4,
    'cutover_database_connections{product="shop",instance_name="prod",state="busy"}': 0,
    'cutover_database_connections{product="shop",instance_name="prod",state="idle"}': 1,
    cutover_calls_in_flight: 0,
    cutover_nats_backlog_events: 0,
  });
  expect(metrics.cutover_log_size_bytes).toBeGreaterThan(0);
  expect(metrics.process_resident_memory_bytes).toBeGreaterThan(0);
});

test("metrics show a running call, and each server's health", async () => {
  const { url, connect } = await gateway({ servers: { good: scripted(), bad: scripted({ dieOnListing: true }) } });
  const client = await connect();
  await client.listTools();
  client.call('good__echo', { sleep: 600_000 }).catch(() => {});
  await expect
    .poll(() => scrape(url))
    .toMatchObject({
      cutover_calls_in_flight: 1,
      'cutover_server_status{server="good",status="up"}': 1,
      'cutover_server_status{server="bad",status="up"}': 0,
      'cutover_server_status{server="bad",status="down"}': 1,
    });
});

test('metrics count the verdicts of shadowing', async () => {
  const { url: database } = await createDatabase('create schema app; create table app.t as select 1 as n');
  const { url, route, client, verdicts } = await serveShim(serverPostgresEntry(database), product(database));
  await route('shadow');
  await client.call('query', { sql: 'select n from app.t' });
  await verdicts(1);
  expect(await scrape(url)).toMatchObject({ 'cutover_shadow_verdicts_total{shim="old",verdict="match"}': 1 });
});

test('dropped calls are summed, and a server that answers to any name adds only so many labels', async () => {
  const registry = new Registry();
  const counts = new EventCounts(registry, new Map());
  for (const count of [2, 3]) counts.count({ type: 'uncompared', shim: 'old', count });
  for (let n = 0; n < 2 * MAX_TOOLS; n++)
    counts.count({ type: 'call', endpoint: '', tool: `t${n}`, product: null, outcome: 'ok', ms: 1 } as any);
  const shown = await registry.metrics();
  expect(shown).toContain('cutover_shadow_dropped_calls_total{shim="old"} 5');
  expect(shown.match(/^cutover_calls_total/gm)).toHaveLength(MAX_TOOLS + 1);
});

test('calls do not pile up uncounted where nobody scrapes, and a scrape has them all', async () => {
  const registry = new Registry();
  const counts = new EventCounts(registry, new Map());
  const counted = vi.spyOn(registry.getSingleMetric('cutover_calls_total') as Counter, 'inc');
  for (let n = 0; n < 1000; n++)
    counts.count({ type: 'call', endpoint: '', tool: 't', product: null, outcome: 'ok', ms: 1 } as any);
  expect(counted.mock.calls.length).toBeGreaterThan(500);
  expect(await registry.getSingleMetricAsString('cutover_call_duration_seconds')).toMatch(/_count\{.*\} 1000$/m);
});

test("metrics need an operator's token, unless the request is plainly from this machine", async () => {
  const place = workspace({});
  const url = `${(await place.serve()).url}/metrics`;
  const statusWith = async (headers: object) => (await ask(url, headers)).status;
  const named = { host: 'cutover.example' };
  for (const host of ['localhost:1', '[::1]:8787', '192.0.2.1']) expect(await statusWith({ host })).toBe(200);
  expect(await statusWith(named)).toBe(401);
  expect(await statusWith({ 'x-forwarded-for': '127.0.0.1' })).toBe(401);
  expect(await statusWith({ ...named, authorization: `Bearer ${await place.token()}` })).toBe(403);
  expect(await statusWith({ ...named, authorization: `Bearer ${await place.token('--scope', 'operator')}` })).toBe(200);
});

test.each([
  ['::ffff:127.0.0.1', {}, undefined],
  ['192.0.2.1', {}, 'unauthenticated'],
  ['127.0.0.1', { trustedProxies: ['loopback'] }, 'unauthenticated'],
  ['127.0.0.1', { publicUrl: 'https://cutover.example' }, 'unauthenticated'],
])('a scrape without a token from %s with %j is refused as %s', (remoteAddress, config, code) => {
  const reasonToRefuse = scrapeGuard({ config: { trustedProxies: [], ...config } } as any);
  expect(reasonToRefuse({ socket: { remoteAddress }, headers: { host: '127.0.0.1' } } as any)?.code).toBe(code);
});
