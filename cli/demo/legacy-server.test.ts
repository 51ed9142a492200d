import { readFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { beforeAll, expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { startLegacyServer } from './legacy-server.ts';

const values: { cases: { why: string; expression: string; json: string }[] } = JSON.parse(
  readFileSync(new URL('../../testing/cases/values.json', import.meta.url), 'utf8'),
);
let url: string;
let client: Client;

beforeAll(async () => {
  const database = await fixtureDatabase();
  const server = await startLegacyServer({ name: 'shop-db', databaseUrl: database.url, schema: 'app', token: 'old' });
  onCleanup(server.stop);
  url = server.url;
  client = await connect('old');
});

async function connect(token: string): Promise<Client> {
  const connected = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await connected.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onCleanup(() => connected.close());
  return connected;
}

async function query(sql: string): Promise<{ failed: boolean; text: string }> {
  const { isError, content } = await client.callTool({ name: 'query', arguments: { sql } });
  return { failed: isError === true, text: (content as [{ text: string }])[0].text };
}

test('only the static token opens the server', async () => {
  await expect(connect('new')).rejects.toMatchObject({ code: 401 });
  expect((await client.listTools()).tools).toMatchObject([{ name: 'query', inputSchema: { required: ['sql'] } }]);
});

test('a query finds the tables of the schema, and answers with columns and rows', async () => {
  expect(JSON.parse((await query('select id, total from orders order by id limit 1')).text)).toEqual({
    columns: [
      { name: 'id', type: 'int4' },
      { name: 'total', type: 'numeric' },
    ],
    rows: [[1, '1.25']],
    truncated: false,
  });
});

// The demo's data has no arrays.
test.each(values.cases.filter(({ expression }) => !expression.startsWith('array')))(
  'cells are exact: $why',
  async ({ expression, json }) => {
    expect((await query(`select ${expression}`)).text).toContain(`"rows":[[${json}]]`);
  },
);

test.each(['set role postgres', 'select 1 OFFSET 10', 'select 1 offset 10'])('the guard refuses %s', async (sql) => {
  expect(await query(sql)).toEqual({ failed: true, text: 'session control is not allowed' });
});

test('writes fail, and the next call works', async () => {
  expect(await query('delete from orders')).toEqual({ failed: true, text: expect.stringContaining('read-only') });
  expect((await query('commit; delete from orders')).failed).toBe(true);
  expect((await query('select count(*) from orders')).text).toContain('[["2000"]]');
});
