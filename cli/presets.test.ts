import { describe, expect, test } from 'vitest';
import { presets } from '../legacy-shims/presets/index.ts';
import { compare } from '../parity/verdict.ts';
import { connectClient, product, workspace } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';
import { serverPostgresEntry, serveShim } from '../testing/shims.ts';

const database = await createDatabase(`
  create schema app; create schema other;
  create table app.items (id int primary key, name varchar(9) default 'x', cost int);
  insert into app.items values (1, 'a'), (2, 'b'); analyze app.items;
  comment on table app.items is 'For sale'; comment on column app.items.name is 'Shown';
  create index by_name on app.items (name) include (id);
  create view app.names as select name from app.items;
  create function app.one() returns int language sql as 'select 1';
  create table app.hidden (id int primary key); create table other.notes (id int primary key);
  create function other.two() returns int language sql as 'select 2';`);
const shop = product(database.url, ['app'], { denyTables: ['hidden'], denyColumns: ['items.cost'] });

async function unified(entry: object) {
  const shim = await serveShim({ command: 'never-started', ...entry }, shop);
  await shim.route('unified');
  return shim;
}

describe('dbhub', () => {
  test('execute_sql keeps its envelope, its values and its errors', async () => {
    const { client } = await unified({ preset: 'dbhub' });
    const sql = `select 1 a, 2 a, ';é' s, timestamp '2020-01-02 03:04:05.123456' t, array[date '2020-01-02'] d, interval '1 day' i`;
    const row = { a: 1, a_1: 2, s: ';é', t: '2020-01-02 03:04:05.123456', d: '{2020-01-02}', i: { days: 1 } };
    const statements = [
      { sql, rows: [row], count: 1 },
      { sql: '-- x', rows: [], count: 0 },
    ];
    expect((await client.call('execute_sql', { sql: ` ${sql}; -- x` })).text).toBe(
      JSON.stringify({ success: true, data: { statements, source_id: 'default' } }, null, 2),
    );
    expect(await client.call('execute_sql', { sql: 'select nope' })).toMatchObject({
      isError: true,
      json: { success: false, error: 'column "nope" does not exist', code: 'EXECUTION_ERROR' },
    });
    await expect(client.call('query')).rejects.toMatchObject({ code: -32602 });
  });

  test('search_objects finds what the product may see, and nothing else', async () => {
    const { client } = await unified({ preset: 'dbhub' });
    const search = async (object_type: string, more = {}) =>
      (await client.call('search_objects', { object_type, ...more })).json;
    const names = async (type: string, more = {}) =>
      (await search(type, more)).data.results.map(({ name }: any) => name);
    expect(
      await Promise.all(['schema', 'table', 'view', 'column', 'index', 'function'].map((one) => names(one))),
    ).toEqual([['app'], ['items'], ['names'], ['id', 'name', 'name'], ['by_name', 'items_pkey'], ['one']]);
    expect(await names('column', { pattern: 'N_m%', schema: 'app', table: 'items' })).toEqual(['name']);
    expect((await search('table', { detail_level: 'full', limit: 1 })).data).toEqual({
      ...{ object_type: 'table', pattern: '%', detail_level: 'full', count: 1, truncated: true },
      results: [
        {
          ...{ name: 'items', schema: 'app', column_count: 2, row_count: 2, comment: 'For sale' },
          columns: [
            { name: 'id', type: 'integer', nullable: false, default: null },
            {
              name: 'name',
              type: 'character varying',
              nullable: true,
              default: "'x'::character varying",
              description: 'Shown',
            },
          ],
          indexes: [
            { name: 'by_name', columns: ['name'], included_columns: ['id'], unique: false, primary: false },
            { name: 'items_pkey', columns: ['id'], unique: true, primary: true },
          ],
        },
      ],
    });
    expect(await search('table', { schema: 'other' })).toMatchObject({ success: false, code: 'SCHEMA_NOT_FOUND' });
  });
});

describe('toolbox', () => {
  test("each row is a block, with Go's forms of value", async () => {
    const { client } = await unified({ preset: 'toolbox' });
    const blocks = async (sql: string) =>
      ((await client.callTool({ name: 'execute_sql', arguments: { sql } })).content as any[]).map(({ text }) => text);
    expect(await blocks('select id, name from items order by 1')).toEqual([
      '{"id":1,"name":"a"}',
      '{"id":2,"name":"b"}',
    ]);
    expect(await blocks('select 1 where false')).toEqual([]);
    expect(await blocks('select 1 a, 2 a, 3 "1"')).toEqual(['{"a":1,"a":2,"1":3}']);
    for (const [value, text] of Object.entries({
      '9007199254740993': '9007199254740993',
      'array[1.50, 0.00]': '[1.50,0]',
      "'a<&'": '"a\\u003c\\u0026"',
      "date '2020-01-02'": '"2020-01-02T00:00:00Z"',
      "timestamptz '2020-01-02 03:04:05.12+02'": '"2020-01-02T01:04:05.12Z"',
      "time '03:04:05.5'": '{"Microseconds":11045500000,"Valid":true}',
      "interval '-1 day -1 sec'": '{"Microseconds":-1000000,"Days":-1,"Months":0,"Valid":true}',
      "'\\x01ff'::bytea": '"Af8="',
      "'1.2.3.4'::inet": '"1.2.3.4/32"',
      'int4range(1, 5)': '{"Lower":1,"Upper":5,"LowerType":105,"UpperType":101,"Valid":true}',
      '\'{"b":1.50,"a":9007199254740993}\'::json': '{"a":9007199254740993,"b":1.5}',
      "'Infinity'::numeric": '"Infinity"',
    }))
      expect(await blocks(`select ${value} as v`)).toEqual([`{"v":${text}}`]);
    expect(await client.call('execute_sql', { sql: 'select nope' })).toMatchObject({ isError: true });
  });

  test('blocks are compared as rows, and so is each value of a repeated key', () => {
    const answer = (texts: string[]) => ({
      outcome: 'ok' as const,
      result: { content: texts.map((text) => ({ type: 'text' as const, text })) },
    });
    const rules = { format: presets.toolbox, statement: { sql: 'select * from t', params: [], returnsRows: true } };
    const verdict = (one: string[], other: string[]) =>
      compare({ legacy: answer(one), candidate: answer(other) }, rules).verdict;
    expect(verdict(['{"a":1}', '{"a":2}'], ['{"a":2}', '{"a":1}'])).toBe('match');
    expect(verdict(['{"a":1}', '{"a":2}'], ['{"a":1}'])).toBe('mismatch');
    expect(verdict(['{"a":1,"a":{"a":2}}'], ['{"a":9,"a":{"a":2}}'])).toBe('mismatch');
    expect(verdict([], [])).toBe('vacuous');
  });
});

describe('a mapping', () => {
  const tools = { run_sql: { tool: 'query', arguments: { statement: 'sql', limit: 'maxRows' } } };
  const statement = 'select id, name from items order by id';

  test.each([
    [{ shape: 'objects' }, '[{"id":1,"name":"a"},{"id":2,"name":"b"}]'],
    [{ shape: 'arrays' }, '[[1,"a"],[2,"b"]]'],
    [
      { shape: 'arrays', key: 'data.rows', columnsKey: 'data.names', countKey: 'n', truncatedKey: 'more' },
      '{"data":{"rows":[[1,"a"],[2,"b"]],"names":["id","name"]},"n":2,"more":false}',
    ],
  ])('gives rows as %j, and never cuts them short in silence', async (rows, text) => {
    const { client } = await unified({ mapping: { tools, rows } });
    expect((await client.call('run_sql', { statement })).text).toBe(text);
    expect((await client.call('run_sql', { statement, limit: 1 })).json).toMatchObject(
      'truncatedKey' in rows ? { n: 1, more: true } : { code: 'too_large' },
    );
  });

  test('offers the old names in place of ours, and admin tools only to a token with the scope', async () => {
    const { client, url, token } = await unified({ mapping: { tools } });
    const listed = new Map((await client.listTools()).tools.map(({ name, inputSchema }) => [name, inputSchema]));
    expect(listed.get('run_sql')?.required).toEqual(['statement']);
    expect(['query', 'reindex', 'list_tables'].map((name) => listed.has(name))).toEqual([false, false, true]);
    expect((await client.call('run_sql', { sql: 'select 1' })).json.message).toBe('There is no argument "sql" here.');
    expect((await client.call('run_sql', { statement: 'delete from items' })).json.code).toBe('not_a_read');
    const admin = await connectClient(
      url,
      await token('--grant', '*/*', '--endpoint', 'legacy/old', '--scope', 'admin'),
    );
    expect((await admin.listTools()).tools.map(({ name }) => name)).toContain('reindex');
  });

  test('is what shadowing reads both sides by', async () => {
    const mapping = { rows: { shape: 'objects', values: 'node-postgres' } };
    const { client, route, verdicts } = await serveShim(
      { ...serverPostgresEntry(database.url), preset: 'default', mapping },
      shop,
    );
    await route('shadow');
    await client.call('query', { sql: "select id, date '2024-01-01' from app.items" });
    expect(await verdicts(1)).toMatchObject([{ verdict: 'match' }]);
  });

  test.each([
    [{ tools: { a: { tool: 'qeury' } } }, 'mapping.tools.a.tool: we have no tool "qeury"'],
    [{ tools: { query: { arguments: { sql: 'text' } } } }, 'arguments.sql: query has no argument "text"'],
    [{ tools: { query: { arguments: { a: 'sql', b: 'sql' } } } }, 'arguments.b: "sql" is mapped twice'],
    [{ tools: { query: { arguments: { params: 'sql' } } } }, 'hides our own "params"'],
    [{ rows: { shape: 'objects', countKey: 'n' } }, 'needs `key`'],
    [{ rows: { shape: 'objects', key: 'a.b', countKey: 'a' } }, 'overlaps "a.b"'],
  ])('with the mistake %j stops the server from starting', async (mapping, message) => {
    const { cli } = workspace({ products: { shop }, legacy: { old: { command: 'x', product: 'shop', mapping } } });
    expect(await cli('serve')).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });
});
