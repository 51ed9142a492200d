import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { connectClient, product, withCall, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { MAX_REQUEST_BYTES } from './message.ts';

let database;
let cutover;
let server;
let token;

beforeAll(async () => {
  database = await fixtureDatabase();
  cutover = workspace({ products: { shop: product(database.url) }, allowedHosts: ['mcp.example'] });
  server = await cutover.serve();
  token = await cutover.token('--name', 'reader', '--grant', 'shop/prod');
});

const callOf = (args, id = 1) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name: 'query', arguments: { product: 'shop', ...args } },
});

function post(body, headers = {}, path = '/mcp'): Promise<{ status; text; headers }> {
  return new Promise((resolve, reject) => {
    const all = { 'content-type': 'application/json', authorization: `Bearer ${token}`, ...headers };
    const outgoing = request(`${server.url}${path}`, { method: 'POST', headers: all }, async (response) => {
      resolve({ status: response.statusCode, headers: response.headers, text: (await response.toArray()).join('') });
    });
    outgoing.on('error', reject).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}

async function modernClient() {
  const client = new Client({ name: 'modern', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
  onCleanup(() => client.close());
  return withCall(client);
}

const running = async (marker) =>
  (
    await database.query(
      `select from pg_stat_activity where state = 'active' and query like $1 and pid <> pg_backend_pid()`,
      [`%${marker}%`],
    )
  ).length;

describe.each([
  ['2025', 'test-client', () => connectClient(`${server.url}/mcp`, token)],
  ['2026-07-28', 'modern', modernClient],
])('a client of %s', (_, name, connect) => {
  test('lists and calls tools, and is logged by its name', async () => {
    const client: any = await connect();
    const { tools } = await client.listTools();
    expect(tools.find((tool) => tool.name === 'query').annotations.readOnlyHint).toBe(true);
    const answer = await client.call('query', { product: 'shop', sql: 'select 9007199254740993 as id' });
    expect(answer.text).toBe(
      '{"columns":[{"name":"id","type":"int8"}],"rows":[["9007199254740993"]],"truncated":false}',
    );
    expect((await cutover.events('call')).at(-1)).toMatchObject({
      caller: 'reader',
      client: name,
      tool: 'query',
      product: 'shop',
      instance: 'prod',
      outcome: 'ok',
    });
  });

  test('stops the statement in Postgres by cancelling', async () => {
    const client: any = await connect();
    const cancelling = new AbortController();
    const params = { name: 'query', arguments: { product: 'shop', sql: `select pg_sleep(25) as "stop ${name}"` } };
    const options = { signal: cancelling.signal };
    const call = name === 'modern' ? client.callTool(params, options) : client.callTool(params, undefined, options);
    await expect.poll(() => running(`stop ${name}`), { timeout: 10_000 }).toBe(1);
    cancelling.abort();
    await expect(call).rejects.toThrow();
    await expect.poll(() => running(`stop ${name}`), { timeout: 10_000 }).toBe(0);
    await expect.poll(async () => (await cutover.events('call')).at(-1).code).toBe('cancelled');
  });
});

test('a client that hangs up stops its statement', async () => {
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${token}` };
  const outgoing = request(`${server.url}/mcp`, { method: 'POST', headers }).on('error', () => {});
  outgoing.end(JSON.stringify(callOf({ sql: 'select pg_sleep(25) as hangs_up' })));
  await expect.poll(() => running('hangs_up'), { timeout: 10_000 }).toBe(1);
  outgoing.destroy();
  await expect.poll(() => running('hangs_up'), { timeout: 10_000 }).toBe(0);
});

test("nobody can cancel another token's request, even with its session and id", async () => {
  const other = await cutover.token('--grant', 'shop/prod');
  const session = { 'mcp-session-id': 'shared' };
  const call = post(callOf({ sql: 'select pg_sleep(1) as kept' }, 7), session);
  await expect.poll(() => running('kept')).toBe(1);
  await post(
    { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 7 } },
    { ...session, authorization: `Bearer ${other}` },
  );
  expect(JSON.parse((await call).text).result.isError).toBeUndefined();
});

test('clients that use the same request id each get their own answer', async () => {
  const answers = await Promise.all([...Array(40).keys()].map((n) => post(callOf({ sql: `select ${n}` }))));
  expect(answers.map(({ text }) => JSON.parse(JSON.parse(text).result.content[0].text).rows[0][0])).toEqual([
    ...Array(40).keys(),
  ]);
});

test('a batch of the 2025-03-26 revision is answered in order', async () => {
  const { text } = await post([callOf({ sql: 'select 1' }, 5), callOf({ sql: 'select 2' }, 6)]);
  expect(JSON.parse(text).map(({ id }) => id)).toEqual([5, 6]);
});

test('a number in the request keeps its digits, in Postgres and in the log', async () => {
  const body = JSON.stringify(callOf({ sql: 'select $1::int8, $2::numeric', params: ['A', 'B'] }));
  const { text } = await post(body.replace('"A"', '9007199254740993').replace('"B"', '0.12345678901234567890'));
  expect(JSON.parse(JSON.parse(text).result.content[0].text).rows).toEqual([
    ['9007199254740993', '0.12345678901234567890'],
  ]);
  expect(await cutover.succeed('log', 'export')).toContain('"params":[9007199254740993,0.12345678901234567890]');
});

test('a malformed call is refused, and logged', async () => {
  const { text } = await post({ ...callOf({}), params: { name: 'query', arguments: 'text' } });
  expect(JSON.parse(text).error.code).toBe(-32602);
  expect((await cutover.events('call')).at(-1)).toMatchObject({
    tool: 'query',
    outcome: 'refused',
    code: 'invalid_arguments',
  });
});

describe('the door', () => {
  test.each([
    ['no token', { authorization: '' }, 401],
    ['an unknown token', { authorization: 'Bearer cut_wrong' }, 401],
    ['a foreign Host', { host: 'evil.example' }, 403],
    ['a foreign Origin', { origin: 'https://evil.example' }, 403],
    ['an opaque Origin', { origin: 'null' }, 403],
    ['a form post', { 'content-type': 'text/plain' }, 415],
    ['an unknown revision', { 'mcp-protocol-version': '1999-01-01' }, 400],
    ['a configured Host', { host: 'mcp.example' }, 200],
    ['a loopback Origin', { origin: 'http://localhost:6274' }, 200],
  ])('answers %s with its status', async (_, headers, status) => {
    expect((await post(callOf({ sql: 'select 1' }), headers)).status).toBe(status);
  });

  test('records a call without a valid token as refused', async () => {
    await post(callOf({ sql: 'select 401' }), { authorization: 'Bearer nope' });
    expect((await cutover.events('call')).at(-1)).toMatchObject({
      caller: null,
      outcome: 'refused',
      code: 'unauthenticated',
    });
  });

  test.each([
    ['broken JSON', '{"jsonrpc":', 400],
    ['JSON that is no message', '{"a":1}', 400],
    ['deep nesting', '['.repeat(100_000) + ']'.repeat(100_000), 400],
    ['a body past the limit', `"${'x'.repeat(MAX_REQUEST_BYTES)}"`, 413],
  ])('refuses %s, and goes on serving', async (_, body, status) => {
    expect((await post(body)).status).toBe(status);
    expect((await post(callOf({ sql: 'select 1' }))).status).toBe(200);
  });
});

describe('a token', () => {
  test('stops working as soon as it is revoked', async () => {
    const headers = { authorization: `Bearer ${await cutover.token('--name', 'brief', '--grant', 'shop/*')}` };
    expect((await post(callOf({ sql: 'select 1' }), headers)).status).toBe(200);
    await cutover.succeed('token', 'revoke', 'brief');
    expect((await post(callOf({ sql: 'select 1' }), headers)).status).toBe(401);
    expect((await cutover.cli('token', 'list', '--json')).json()).toContainEqual(
      expect.objectContaining({ name: 'brief', status: 'revoked' }),
    );
  });

  test('stops working when it expires', async () => {
    const headers = { authorization: `Bearer ${await cutover.token('--grant', 'shop/*', '--expires', '1s')}` };
    await expect
      .poll(async () => (await post(callOf({ sql: 'select 1' }), headers)).status, { timeout: 5000 })
      .toBe(401);
  });

  test('is stored and logged nowhere, even when a caller puts it in SQL', async () => {
    await post(callOf({ sql: `select '${token}'` }));
    for (const file of ['state.db', 'state.db-wal', 'events.db', 'events.db-wal']) {
      expect(readFileSync(join(cutover.dir, '.cutover', file)).includes(token)).toBe(false);
    }
    expect((await cutover.events('call')).at(-1)).toMatchObject({
      redacted: true,
      arguments: { sql: "select '[redacted]'" },
    });
  });

  test.each([
    [['--name', 'reader'], 'already active'],
    [['--name', 'x', '--grant', 'shpo/prod'], 'shop/prod'],
    [['--name', 'x', '--scope', 'root'], '--scope'],
    [['--name', 'x', '--expires', '90'], '--expires'],
    [['--name', 'x', '--endpoint', 'nope'], 'No endpoint'],
  ])('is not created with %j', async (flags, message) => {
    const { status, stdout, stderr } = await cutover.cli('token', 'create', ...flags);
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
    expect(stderr).toContain(message);
  });
});
