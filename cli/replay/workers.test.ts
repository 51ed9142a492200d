import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { connectClient, product, spawnCommand, startCommand, workspace } from '../../testing/cutover.ts';
import { startNats } from '../../testing/nats.ts';
import { createDatabase } from '../../testing/postgres.ts';
import { until } from '../../testing/until.ts';
import { startLegacyServer } from '../demo/legacy-server.ts';

const TOKEN = 'the-old-static-token';
const REPLAY = ['parity', 'replay', 'old', '--json'];
const WORKER = ['parity', 'worker', 'old', '--json'];
const databaseOf = (owner: string) =>
  createDatabase(`
    create view items as select '${owner}-private-row' as name;
    create table numbers as select generate_series(1, 9) as n`);
const [ours, theirs, nats] = await Promise.all([databaseOf('our'), databaseOf('their'), startNats()]);
let streams = 0;

/** A log with these calls, on a stream of its own. Legacy's `items` differs from ours. */
async function logged(statements: string[]) {
  const legacy = await startLegacyServer({ name: 'old', databaseUrl: theirs.url, schema: 'public', token: TOKEN });
  onCleanup(legacy.stop);
  const stream = `LOG${++streams}`;
  const old = { url: legacy.url, headers: { authorization: `Bearer ${TOKEN}` }, token: TOKEN, product: 'shop' };
  const config = {
    products: { shop: product(ours.url, ['public']) },
    legacy: { old: { ...old, criteria: { parity: { sqlCalls: 6 } } } },
    nats: { url: nats.url, stream, subjectPrefix: stream },
  };
  const place = workspace(config);
  const server = await place.serve();
  const client = await connectClient(`${server.url}/legacy/old/mcp`, TOKEN);
  for (const sql of statements) await client.call('query', { sql });
  await client.close();
  await server.stop();
  return { ...place, config, legacy, stream };
}

async function startWorker(dir: string) {
  const worker = startCommand(WORKER, dir);
  await until('the worker waits', () => worker.output.stderr.includes('Waiting for calls'));
  return worker;
}

/** All that a plain subscriber sees. */
async function overhear() {
  const connection = await connect({ servers: nats.url, reconnect: false });
  onCleanup(() => connection.close());
  const heard: string[] = [];
  connection.subscribe('>', { callback: (_, message) => void heard.push(message.string()) });
  await connection.flush();
  return { connection, heard, count: (part: string) => heard.filter((message) => message.includes(part)).length };
}

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `select ${index} as n`);
const untimed = ({ legacy, candidate, id, at, writer, seq, store, position, run, ...rest }: any) => rest;
const byCall = (one: any, other: any) => one.call.localeCompare(other.call);

test('two workers give the report and the events of a plain replay, and no row crosses NATS in the clear', async () => {
  const { dir, config, cli, events, stream } = await logged([...numbered(20), 'select name from items', 'select 1/0']);
  const { heard, connection } = await overhear();
  const workers = await Promise.all([startWorker(dir), startWorker(workspace(config).dir)]);
  const shared = await cli(...REPLAY, '--workers');
  const shares = await Promise.all(workers.map(async ({ stop }) => (await stop()).json().compared));
  expect(shares[0] + shares[1]).toBe(22);
  expect(shares).not.toContain(0);
  expect((await cli('parity', 'mismatches', 'old')).stdout).toContain('their-private-row');

  const plain = await cli(...REPLAY);
  const reportOf = ({ json, status }: typeof plain) => ({ ...json(), status, results: json().results.map(untimed) });
  expect(reportOf(shared)).toEqual(reportOf(plain));
  expect(shared.status).toBe(1);
  const verdicts = (await events('verdict')).map(untimed);
  expect(verdicts.slice(0, 22).sort(byCall)).toEqual(verdicts.slice(22).sort(byCall));

  expect(heard.join()).toContain('"sealed"');
  expect(heard.join()).not.toContain('private-row');
  expect((await (await jetstreamManager(connection)).streams.info(`${stream}_JOBS`)).state.messages).toBe(0);
});

test('no verdict is lost or doubled when a worker is killed, NATS restarts, and the replay is killed and resumed', async () => {
  // Slow enough that the worker dies with calls in hand.
  const statements = numbered(40).map((sql) => `${sql}, count(*) from generate_series(1, 100000)`);
  const { dir, events } = await logged(statements);
  const before = await overhear();
  const doomed = spawnCommand(dir, WORKER);
  const first = spawnCommand(dir, [...REPLAY, '--workers', '--concurrency', '4']);
  await until('the worker has calls', () => before.count('"granted"') >= 6);
  doomed.child.kill('SIGKILL');
  spawnCommand(dir, WORKER);
  await until('the next worker has gone on', () => before.count('"sealed"') >= 14);

  await nats.stop();
  await nats.start();
  const after = await overhear();
  await until('the replay has gone on', () => after.count('"sealed"') >= 8);
  first.child.kill('SIGKILL');
  expect(await first.exited).toEqual([null, 'SIGKILL']);

  const second = spawnCommand(dir, [...REPLAY, '--workers', '--resume']);
  const report = await text(second.child.stdout);
  expect(await second.exited, second.stderr()).toEqual([0, null]);
  const { results, counts } = JSON.parse(report);
  expect(counts.match).toBe(40);
  expect(results.map((result: any) => result.arguments.sql)).toEqual(statements);
  const verdicts = await events('verdict');
  expect(verdicts.map(({ call }) => call).sort()).toEqual(results.map(({ call }: any) => call).sort());
  expect(new Set(verdicts.map(({ writer }) => writer)).size).toBe(2);
});

test.concurrent('a worker with other waivers judges nothing, and both it and the replay say why', async () => {
  const { config, cli, events } = await logged(numbered(2));
  const { dir } = workspace(config);
  const worker = await startWorker(dir);
  const waiver = {
    name: 'all',
    owner: 'me',
    reason: 'a test',
    expires: new Date(Date.now() + 86_400_000).toISOString().slice(0, 10),
    calls: { tool: 'query' },
    candidate: { refusal: 'denied' },
  };
  writeFileSync(join(dir, 'waivers.yaml'), JSON.stringify({ old: [waiver] }));
  const { status, stderr } = await cli(...REPLAY, '--workers');
  expect(stderr).toMatch(/No worker may judge this replay: \S+ has another configuration or other waivers/);
  expect(status).toBe(2);
  expect((await worker.stop()).stderr).toContain('Leaving out a replay that has another configuration');
  expect(await events('verdict')).toEqual([]);
});

test.concurrent('a replay waits for a worker, and itself compares a call that is too large for a message', async () => {
  const { dir } = await logged(['select 1', `select 2 /* ${'\u0001'.repeat(200_000)} */`]);
  const replay = startCommand([...REPLAY, '--workers', '--generate'], dir);
  await until('the replay says that it waits', () => replay.output.stderr.includes('No worker takes these calls'));
  const worker = await startWorker(dir);
  expect((await replay.done).json()).toMatchObject({ counts: { match: 6 }, generated: 4 });
  expect((await worker.stop()).json()).toEqual({ compared: 5 });
});

test.concurrent('an outage of legacy at a worker stops the replay, and is no verdict', async () => {
  const { dir, legacy, events } = await logged(numbered(2));
  const replay = startCommand([...REPLAY, '--workers', '--rate', '0.2'], dir);
  await startWorker(dir);
  await until('the first call is judged', async () => (await events('verdict')).length > 0);
  await legacy.stop();
  expect(await replay.done).toMatchObject({ status: 2, stderr: expect.stringContaining('At the worker') });
  expect((await events('verdict')).map(({ verdict }) => verdict)).toEqual(['match']);
});

test.each([[WORKER], [[...REPLAY, '--workers']]])('%j needs NATS', async (argv) => {
  const old = { url: 'http://127.0.0.1:1/mcp', token: TOKEN, product: 'shop' };
  const { cli } = workspace({ products: { shop: product(ours.url) }, legacy: { old } });
  expect(await cli(...argv)).toMatchObject({ status: 2, stderr: expect.stringContaining('has no `nats`') });
});
