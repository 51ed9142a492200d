import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { connectClient, product, startCommand, workspace } from '../../testing/cutover.ts';
import { createDatabase } from '../../testing/postgres.ts';
import { startLegacyServer } from '../demo/legacy-server.ts';

const TOKEN = 'the-old-static-token';
const database = await createDatabase(`
  create schema app;
  create table app."Order Items" ("Id" int primary key, name text, card text, note json);
  insert into app."Order Items" select n, 'item ' || n, 'card ' || n, '{}' from generate_series(1, 6) n;
  create table app.keyless as select n % 3 as kind, '{}'::json as note from generate_series(1, 6) n;
  create table app.vault as select 1 as id;
  create table app.bare (id int primary key);`);
const legacy = await startLegacyServer({ name: 'old', databaseUrl: database.url, schema: 'app', token: TOKEN });
onCleanup(legacy.stop);

async function migration() {
  const denials = { denyTables: ['app.vault'], denyColumns: ['app.Order Items.card'] };
  const entry = { url: legacy.url, headers: { authorization: `Bearer ${TOKEN}` }, token: TOKEN, product: 'shop' };
  const cutover = workspace({
    products: { shop: product(database.url, ['app'], denials), other: product(database.url) },
    legacy: { old: { ...entry, criteria: { parity: { sqlCalls: 40 } } } },
  });
  const server = await cutover.serve();
  const client = await connectClient(`${server.url}/legacy/old/mcp`, TOKEN);
  const replay = async (...flags: string[]) =>
    (await cutover.cli('parity', 'replay', 'old', '--json', ...flags)).json();
  return { ...cutover, server, client, replay };
}

test('calls made to the unified server are replayed too, and those that legacy cannot take say why', async () => {
  const { server, client, replay, events } = await migration();
  const direct = await server.connect('--grant', 'shop/prod', '--grant', 'other/prod');
  await client.call('query', { sql: 'select 1' });
  await direct.call('query', { product: 'shop', sql: 'select 2' });
  await direct.call('query', { product: 'other', sql: 'select 3' });
  await direct.call('query', { product: 'shop', sql: 'select 4', maxRows: 1 });
  await direct.call('lint_schema', { product: 'shop' });
  await direct.call('query', { product: 'shop', sql: 'select * from vault' });

  const { results, holds } = await replay();
  expect(results.map(({ from, verdict, reason }) => [from, verdict, reason])).toEqual([
    ['shim', 'match', undefined],
    ['unified', 'match', undefined],
    ['unified', 'skipped', 'no_legacy_argument'],
    ['unified', 'skipped', 'no_legacy_tool'],
    ['unified', 'skipped', 'not_answered'],
  ]);
  expect(holds).toBe(true);
  expect(await events('verdict')).toHaveLength(2);
  expect((await replay('--call', results[1].call)).results).toMatchObject([{ arguments: { sql: 'select 2' } }]);
  expect((await replay('--since', '1h')).results).toHaveLength(5);
  expect((await replay('--since', '2999-01-01')).results).toEqual([]);
});

test('a replay that is interrupted twice goes on with no verdict lost or doubled', async () => {
  const { client, dir, events, replay, cli } = await migration();
  const statements = Array.from({ length: 30 }, (_, index) => `select ${index % 20}`);
  for (const sql of statements) await client.call('query', { sql });
  for (const flags of [[], ['--resume']]) {
    const before = (await events('verdict')).length;
    const command = startCommand(['parity', 'replay', 'old', '--rate', '3', ...flags], dir);
    await vi.waitUntil(async () => (await events('verdict')).length > before + 1, 20_000);
    expect(await command.stop()).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('--resume') });
  }
  const { results, counts } = await replay('--resume');
  expect(results.map((result) => result.arguments.sql)).toEqual(statements);
  expect(counts.match).toBe(30);
  expect((await events('verdict')).map(({ call }) => call).sort()).toEqual(results.map(({ call }) => call).sort());
  expect((await cli('parity', 'replay', 'old', '--resume')).status).toBe(2);
});

test('generated calls top a used tool up to its threshold, once, and keep to the denials', async () => {
  const { client, replay, cli } = await migration();
  expect((await replay('--generate')).generated).toBe(0);
  await client.call('query', { sql: 'select 1' });
  const { results, counts } = await replay('--generate');
  expect(counts.match).toBe(40);
  const generated = results.filter(({ source }) => source === 'generated').map((result) => result.arguments.sql);
  expect(new Set(generated).size).toBe(39);
  expect(generated.join()).toContain('keyless');
  expect(generated.join()).not.toMatch(/card|vault|bare|offset/);
  const { criteria } = (await cli('decommission', 'check', 'old', '--json')).json();
  expect(criteria.find(({ id }) => id === 'parity').status).toBe('pass');
  expect((await replay('--generate')).generated).toBe(0);
});

test.each([
  ['\uFEFF# the bot\r\nquery  # most calls\r\n\r\n', 0],
  ['["query"]', 0],
  ['query\nexport_csv', 1],
  ['query, list_tables', 2],
  ['["query", 7]', 2],
  ['# none', 2],
])('the list of names %j gives status %i', async (text, status) => {
  const { dir, cli } = await migration();
  writeFileSync(join(dir, 'used.txt'), text);
  expect((await cli('parity', 'names', '--used', 'used.txt')).status).toBe(status);
});

test('a file is replayed over HTTP, with headers from the environment', async () => {
  const { dir, cli } = workspace({}, { OLD: `Bearer ${TOKEN}` });
  writeFileSync(join(dir, 'calls.jsonl'), '{"tool":"query","arguments":{"sql":"select 1"}}');
  const command = ['parity', 'replay', '--calls', 'calls.jsonl', '--legacy', legacy.url, '--candidate', legacy.url];
  const oneHeader = [...command, '--json', '--legacy-header', 'Authorization=OLD'];
  expect((await cli(...oneHeader)).status).toBe(2);
  expect((await cli(...oneHeader, '--candidate-header', 'Authorization=OLD')).json().counts.match).toBe(1);
});
