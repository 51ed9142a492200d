import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { presets } from '../legacy-shims/presets/index.ts';
import { onCleanup } from '../testing/cleanup.ts';
import { BIN, product, withCall, workspace } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';
import { serverPostgresEntry, serveShim } from '../testing/shims.ts';

const database = await createDatabase(`
  create type mood as enum ('calm', 'very "odd"');
  create domain quantity as int;
  create table orders (id int primary key, total numeric(8,2), placed date, mood mood, tags text[], card text);
  insert into orders select n, n * 1.25, date '2024-02-27' + n, 'calm', array['a', 'b ' || n], 'card' from generate_series(1, 1200) n;
  create table lines as select n as id, n % 5 + 1 as order_id from generate_series(1, 20) n;
  create view totals as select sum(total) from orders;
  create table visits (day date) partition by range (day);
  create table visits_2024 partition of visits for values from ('2024-01-01') to ('2025-01-01');
  create table "Order Items" (id int);`);
const shop = product(database.url, ['public']);

const VALUES = String.raw`
  1::int2 | -7 | 9007199254740993 | 1.50 | 'NaN'::numeric | 1e30::numeric | 0.1::float4 | 0.1::float8 + 0.2 | 1e21::float8
  1e-7::float8 | true | null::int | 12::oid | 1.5::money | E'a"\\\n\u00e9\U0001F600' | 'a'::char(3) | 'a'::"char" | 'n'::name
  date '2024-02-29' | date '0044-03-15 BC' | date '0099-01-01' | date '12345-01-01' | timestamp '2024-01-02 03:04:05.12'
  timestamptz '2024-01-01 00:00:00+05:30' | time '03:04:05.678901' | timetz '03:04+02' | interval '0' | interval '100 hours'
  interval '1 year 2 mons 3 days 04:05:06.789012' | interval '-14 mons +3 days -00:00:01.5' | '\x00ff'::bytea | ''::bytea
  array[1, null] | array[[1, 2], [3, 4]] | array[]::int[] | array[5::int8] | array[1.50] | array['a b', 'NULL', null, '']
  array[true] | array[date '2024-01-01'] | array[interval '1 day'] | array['\x01'::bytea] | array['{"a": [1]}'::jsonb]
  '{"b": 1.50, "a": [null, "x"], "b": 2}'::json | '{"__proto__": {"a": 1}, "n": 0.30000000000000004}'::json | '"x"'::jsonb
  'null'::jsonb | 'calm'::mood | array['calm', 'very "odd"', null]::mood[] | 3::quantity | array[3::quantity]
  array['a', '', 'null']::name[] | md5('a')::uuid | array[md5('a')::uuid] | '10.0.0.1'::inet | point(1.5, -2)
  circle(point(1, 2), 3) | array[point(1, 2)] | box(point(0, 0), point(1, 1)) | int4range(1, 5) | array[int4range(1, 5)]
  array[numrange(1, 2)] | row(1, 'a b') | B'101' | 'a b'::tsvector`
  .trim()
  .split(/ \| |\n +/);

const QUERIES = [
  ...VALUES.map((value) => `select ${value} as v`),
  'select * from orders order by id',
  'select id from orders order by id offset 1190;',
  'with big as (select * from orders where total > 10) select mood, count(*), avg(total) from big group by 1',
  'select o.id, l.order_id as id, rank() over (order by l.id) from orders o join lines l on l.order_id = o.id order by 3',
  'select 1 as b, 2 as "1", 3 as "__proto__"',
  'table totals',
  'select from lines',
  'explain (costs off) select * from lines',
];

test('every type and query matches in shadow, and reads the same byte for byte in unified', async () => {
  const { client, route, verdicts, cli } = await serveShim(serverPostgresEntry(database.url), shop);
  const calls = [...QUERIES, 'select 1 where false', 'select nope', 'select 1 / 0'];
  const everything = async () => {
    const answers: Record<string, unknown> = {};
    for (const sql of calls) answers[sql] = await client.callTool({ name: 'query', arguments: { sql } }).catch(String);
    const tools = (await client.listTools()).tools.map(({ annotations: _, ...tool }) => tool);
    return { answers, tools, unknown: await client.call('nope').catch((error) => error.code) };
  };
  await route('shadow');
  const before = await everything();
  const others = (await verdicts(calls.length + 1)).filter(({ verdict }) => verdict !== 'match');
  expect(others.map(({ reason }) => reason).sort()).toEqual([
    'both_empty',
    'both_failed',
    'both_failed',
    'both_refuse',
  ]);
  await route('unified');
  expect(await everything()).toEqual(before);
  expect((await cli('parity', 'names')).status).toBe(0);
});

test('a value that the old server damages is right, and no column is dropped', async () => {
  const { client, route } = await serveShim(serverPostgresEntry(database.url, 'Asia/Tokyo'), shop);
  await route('unified');
  const sql = `select 'NaN'::float8 a, date '2024-01-01' b, timestamp '2024-01-01 0:0:0.000001' c, 'infinity'::date d,
    '[9007199254740993]'::jsonb e, 1 f, 2 f, date '5000000-01-01' g`;
  expect((await client.call('query', { sql })).text.replace(/\s/g, '')).toBe(
    '[{"a":"NaN","b":"2024-01-01T00:00:00.000Z","c":"2024-01-01T00:00:00.000001Z","d":"infinity",' +
      '"e":[9007199254740993],"f":2,"g":"+5000000-01-01T00:00:00.000Z","f_1":1}]',
  );
  await expect(client.call('query', { sql: 'commit; delete from lines' })).rejects.toMatchObject({ code: -32603 });
  await expect(client.call('query', { sql: 'select from generate_series(0, 1000000)' })).rejects.toThrow(/cut short/);
});

const digits = (maxLength: number) => fc.string({ unit: fc.constantFrom(...'0123456789'), minLength: 1, maxLength });
const notFinite = fc.constantFrom('NaN', 'Infinity', '-Infinity');
const decimal = fc.tuple(fc.bigInt(-(10n ** 25n), 10n ** 25n), digits(20)).map((parts) => parts.join('.'));
const moment = fc.oneof(
  fc
    .tuple(fc.date({ min: new Date('1800-01-01'), max: new Date('2100-01-01'), noInvalidDate: true }), digits(6))
    .map(([date, fraction]) => `${date.toISOString().slice(0, 19)}.${fraction}`),
  // Clocks in New York skip the first and repeat the second.
  fc.constantFrom('2024-03-10 02:30', '2024-11-03 01:30', 'infinity', '-infinity', '0044-03-15 BC', '280000-01-01'),
);
const float = fc.oneof(fc.double().map(String), notFinite, fc.constant('-0'));
const LITERALS = {
  float8: float,
  numeric: fc.oneof(decimal, notFinite),
  jsonb: decimal.map((number) => `{"a": [${number}, "NaN"], "b": 1e400}`),
  point: float.map((x) => `(${x},1)`),
  date: moment,
  timestamp: moment,
  timestamptz: moment,
};

test.each(['UTC', 'America/New_York', 'Pacific/Kiritimati', 'Asia/Kathmandu'])(
  'the losses predict exactly what the real server answers in %s',
  async (timeZone) => {
    const { client, route } = await serveShim(serverPostgresEntry(database.url, timeZone), shop);
    const samples = await Array.fromAsync(Object.entries(LITERALS), async ([type, literal]) => {
      const rows = (await fc.sample(literal, { seed: 4, numRuns: 300 })).map((text) => `('${text}'::${type})`);
      return { type, sql: `select v, array[v, null] as list from (values ${rows}) as given (v)` };
    });
    const ask = () => Promise.all(samples.map(async ({ sql }) => (await client.call('query', { sql })).json));
    const legacy = await ask();
    await route('unified');
    const used = new Set<string>();
    const predict = (ours: unknown, type: string) =>
      presets['server-postgres'].losses?.reduce((cell, loss) => {
        const after = loss.predict(cell, { type, timeZone });
        if (fc.stringify(after) !== fc.stringify(cell)) used.add(loss.name);
        return after;
      }, ours);
    for (const [index, rows] of (await ask()).entries()) {
      const type = samples[index]?.type as string;
      expect(rows.map(({ v, list }: any) => ({ v: predict(v, type), list: predict(list, `_${type}`) }))).toEqual(
        legacy[index],
      );
    }
    expect(used.size).toBe(timeZone === 'UTC' ? 5 : 6);
  },
);

test("one command accepts the losses, which then explain legacy's damaged cells", async () => {
  const { client, route, verdicts, succeed } = await serveShim(serverPostgresEntry(database.url, 'Asia/Tokyo'), shop);
  const sql = `select id, placed, placed + time '1:02:03.456789' as at, 'NaN'::float8 as ratio from orders where id < 9`;
  await route('shadow');
  await client.call('query', { sql });
  expect(await verdicts(1)).toMatchObject([{ verdict: 'mismatch', reason: 'values' }]);
  await succeed('parity', 'waive', 'old', ...'--preset --owner data --expires 30d --time-zone Asia/Tokyo'.split(' '));
  await client.call('query', { sql });
  expect((await verdicts(2))[1]).toMatchObject({ verdict: 'waived', evidence: true });
});

test('schema resources keep their URIs and text, are compared, and do not block names', async () => {
  const { client, route, verdicts, cli } = await serveShim(serverPostgresEntry(database.url), shop);
  const list = async () => (await client.listResources()).resources.sort((a, b) => a.name.localeCompare(b.name));
  await route('shadow');
  const resources = await list();
  expect(resources).toHaveLength(6);
  const [spaced, ...plain] = resources.toSorted((a, b) => Number(b.uri.includes('%')) - Number(a.uri.includes('%')));
  const read = async (uri = '') => {
    const [{ text, ...rest }] = (await client.readResource({ uri })).contents as any;
    return { ...rest, columns: new Set(JSON.parse(text)) };
  };
  const before = await Promise.all(plain.map(({ uri }) => read(uri)));
  expect((await verdicts(5)).map(({ verdict }) => verdict)).toEqual(Array(5).fill('match'));
  expect((await cli('parity', 'names')).status).toBe(0);

  await route('unified');
  expect(await list()).toEqual(resources);
  expect(await Promise.all(plain.map(({ uri }) => read(uri)))).toEqual(before);
  expect((await read(spaced?.uri)).columns).toEqual(new Set([{ column_name: 'id', data_type: 'integer' }]));
  await expect(read('postgres://h/orders')).rejects.toThrow(/Invalid resource URI/);
});

test('resources show nothing that is denied', async () => {
  const denying = product(database.url, ['public'], { denyTables: ['visits'], denyColumns: ['orders.card'] });
  const { client, route } = await serveShim(serverPostgresEntry(database.url), denying);
  await route('unified');
  const read = async (table: string) =>
    JSON.stringify(await client.readResource({ uri: `postgres://h/${table}/schema` }));
  expect(JSON.stringify(await client.listResources())).not.toContain('visits');
  expect(await read('visits_2024')).toContain('"text":"[]"');
  expect(await read('orders')).toContain('placed');
  expect(await read('orders')).not.toContain('card');
});

test('a caller over stdio changes only its command; its legacy server is started again, and never outlives us', async () => {
  const entry = serverPostgresEntry(database.url);
  // It shows its process id to Postgres, and would not end by itself.
  const stubborn = 'data:text/javascript,process.env.PGAPPNAME=process.pid;setInterval(()=>{},1000)';
  const old = { ...entry, args: ['--import', stubborn, ...entry.args], product: 'shop' };
  const { dir } = workspace({ products: { shop }, legacy: { old } });
  const args = [BIN, 'serve', '--stdio', '--endpoint', 'legacy/old', '--config', join(dir, 'cutover.yaml')];
  const transport = new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' });
  const client = withCall(new Client({ name: 'desktop', version: '1' }));
  await client.connect(transport);
  onCleanup(() => client.close());
  const pid = async () =>
    Number((await client.call('query', { sql: 'show application_name' })).json[0].application_name);
  const ended = (id: number) => vi.waitFor(() => expect(() => process.kill(id, 0)).toThrow(), 10_000);

  const first = await pid();
  expect(first).toBeGreaterThan(1);
  process.kill(first, 'SIGKILL');
  await ended(first);
  const second = await vi.waitFor(pid, 10_000);
  expect(second).not.toBe(first);
  process.kill(transport.pid as number, 'SIGKILL');
  await ended(second);
});
