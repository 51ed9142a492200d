import { Client as ModernClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as ModernTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { beforeAll, expect, test } from 'vitest';
import { onCleanup, tempDir } from '../../testing/cleanup.ts';
import { BIN, product, startCommand, withCall, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';

let database;
let cutover;

beforeAll(async () => {
  database = await fixtureDatabase();
  cutover = workspace({ products: { shop: product(database.url), hr: product(database.url, ['neighbour']) } });
});

const serving = (args: string[], env = {}) => ({
  command: process.execPath,
  args: [BIN, 'serve', '--stdio', ...args],
  cwd: cutover.dir,
  env,
});

async function connect(args: string[] = [], env = {}) {
  const client = new Client({ name: 'desktop', version: '1' });
  await client.connect(new StdioClientTransport(serving(args, env)));
  onCleanup(() => client.close());
  return withCall(client);
}

test('a 2025 client reads every product, without the admin scope', async () => {
  const client = await connect();
  expect((await client.call('query', { product: 'hr', sql: 'select amount from salaries' })).json.rows).toEqual([[1]]);
  expect((await client.call('terminate_session', { product: 'hr', pid: 1 })).json.code).toBe('forbidden');
  expect((await cutover.events('call')).at(-2)).toMatchObject({ caller: 'stdio', client: 'desktop', outcome: 'ok' });
});

test('a client of 2026-07-28 is served', async () => {
  const client = new ModernClient(
    { name: 'modern', version: '1' },
    { versionNegotiation: { mode: { pin: '2026-07-28' } } },
  );
  await client.connect(new ModernTransport(serving([])));
  onCleanup(() => client.close());
  expect((await withCall(client).call('query', { product: 'shop', sql: 'select 1' })).json.rows).toEqual([[1]]);
});

test('CUTOVER_TOKEN narrows the session, until it is revoked', async () => {
  const client = await connect([], { CUTOVER_TOKEN: await cutover.token('--name', 'narrow', '--grant', 'shop/prod') });
  expect((await client.call('query', { product: 'hr', sql: 'select 1' })).json.code).toBe('unknown_target');
  expect((await client.call('query', { product: 'shop', sql: 'select 1' })).isError).toBe(false);
  await cutover.succeed('token', 'revoke', 'narrow');
  expect((await client.call('query', { product: 'shop', sql: 'select 1' })).json.code).toBe('unauthenticated');
});

test('a URL alone serves every schema of its database, and the product may be left out', async () => {
  const client = await connect([database.url], { XDG_STATE_HOME: tempDir() });
  expect(
    (await client.call('query', { sql: 'select count(*)::int from app.orders, neighbour.salaries' })).json.rows,
  ).toEqual([[2000]]);
  expect((await client.call('list_schemas')).json.rows.map(([name]) => name)).toEqual(['app', 'neighbour', 'public']);
});

test('a bad line gets an error, and requests piped in are answered before the end', async () => {
  const command = startCommand(['serve', '--stdio'], cutover.dir);
  const params = { name: 'query', arguments: { product: 'shop', sql: 'select 7' } };
  command.stdin.end(
    `not json\r\n\n{"a":1}\n${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}`,
  );
  const { status, stdout } = await command.done;
  const [notJson, notMessage, answer] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect([status, notJson.error.code, notMessage.error.code]).toEqual([0, -32700, -32600]);
  expect(JSON.parse(answer.result.content[0].text).rows).toEqual([[7]]);
});
