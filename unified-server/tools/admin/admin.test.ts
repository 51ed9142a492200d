import { beforeAll, expect, test } from 'vitest';
import { createDatabase } from '../../../testing/postgres.ts';
import { toolsOn } from '../../../testing/tools.ts';

let database;
let shop;
let reader;
let hurried;

beforeAll(async () => {
  database = await createDatabase(`
    create schema app; create schema more; create schema hr;
    create table app."Order Items" (id serial primary key, note text) with (autovacuum_enabled = off);
    insert into app."Order Items" (note) select 'n' from generate_series(1, 5000);
    create table app.a (n int); create index same on app.a (n);
    create table more.b (n int); create index same on more.b (n);
    create table app.events (n int primary key) partition by list (n);
    create index "by.n" on app.events (n);
    create table app.events_1 partition of app.events for values in (1);
    create table app.events_2 partition of app.events for values in (2);
    create table app.split (n int) partition by list (n); create table hr.part partition of app.split default;
    create table app.rooms (id int primary key, during int4range, exclude using gist (during with &&));
    create table hr.people (n int primary key); create table hr.heir () inherits (app.a);
    create view app.v as select 1; create function app.f() returns int language sql as 'select 1'`);
  shop = await toolsOn(database, 'superuser', { schemas: ['app', 'more'] });
  reader = await toolsOn(database, 'least-privileged');
  hurried = await toolsOn(database, 'superuser', { limits: { timeoutMs: 1500 } });
});

const pidOf = async (client) => (await client.query('select pg_backend_pid() as pid')).rows[0].pid;
const invalidIndexes = () =>
  database.query('select indexrelid::regclass::text as name from pg_index where not indisvalid');
const counter = async (column, table) =>
  Number(
    (await database.query(`select ${column} as n from pg_stat_all_tables where relid = $1::regclass`, [table]))[0].n,
  );

test('cancel_query stops the statement and keeps the session, and terminate_session ends it', async () => {
  const client = await database.connect();
  const pid = await pidOf(client);
  expect(await shop.ok('cancel_query', { pid })).toMatchObject({
    cancelled: false,
    note: expect.stringContaining('idle'),
  });
  const sleeping = client.query('select pg_sleep(60)').catch(({ code }) => code);
  await expect.poll(() => shop.rows('list_sessions', { state: 'active' })).toMatchObject([{ pid }]);
  expect((await reader.call('cancel_query', { pid })).json.hint).toContain('pg_signal_backend');
  expect(await shop.ok('cancel_query', { pid })).toEqual({ pid, cancelled: true });
  expect(await sleeping).toBe('57014');
  expect(await shop.ok('terminate_session', { pid })).toEqual({ pid, terminated: true });
  expect(await database.query('select from pg_stat_activity where pid = $1', [pid])).toEqual([]);
});

test('vacuum_table frees space, in partitions too, and leaves an heir of a neighbour alone', async () => {
  await database.query('delete from app."Order Items" where id > 10');
  const { bytesBefore, bytesAfter } = await shop.ok('vacuum_table', { table: 'Order Items', full: true });
  expect(bytesAfter).toBeLessThan(bytesBefore);
  await shop.ok('vacuum_table', { table: 'a' });
  await shop.ok('vacuum_table', { table: 'events', analyze: false });
  await expect.poll(() => counter('vacuum_count', 'app.events_2')).toBe(1);
  expect(await counter('vacuum_count', 'hr.heir')).toBe(0);
});

test.each(['vacuum_table', 'reindex', 'reset_stats'])(
  '%s without the privilege fails, and says which it needs',
  async (tool) => {
    expect((await reader.call(tool, { table: 'a' })).json).toMatchObject({
      code: 'sql_error',
      hint: expect.stringContaining('`url`'),
    });
  },
);

test.each([
  ['vacuum_table', { table: 'hr.people' }, 'not_found'],
  ['vacuum_table', { table: 'split' }, 'outside_product'],
  ['vacuum_table', { table: 'v' }, 'invalid_arguments'],
  ['reset_stats', { table: 'hr.people' }, 'not_found'],
  ['reindex', { index: 'hr.people_pkey' }, 'not_found'],
  ['reindex', { index: 'same' }, 'invalid_arguments'],
  ['reindex', {}, 'invalid_arguments'],
])('%s refuses %j', async (tool, args, code) => {
  expect((await shop.call(tool, args)).json.code).toBe(code);
});

test.each([
  [{ index: 'more.same' }, { schema: 'more', rebuilt: 1 }],
  [{ index: 'Order Items_pkey', concurrently: false }, { rebuilt: 1 }],
  [{ table: 'events' }, { rebuilt: 4 }],
  [{ index: 'by.n' }, { name: 'by.n', rebuilt: 2 }],
  [{ index: 'APP.Events_Pkey' }, { name: 'events_pkey' }],
  [{ index: 'events_pkey' }, { rebuilt: 2 }],
  [{ table: 'rooms' }, { rebuilt: 1, skipped: ['"app"."rooms_during_excl"'] }],
])('reindex of %j says what it really rebuilt', async (args, expected) => {
  expect(await shop.ok('reindex', args)).toMatchObject(expected);
});

test('an interrupted reindex names the invalid index that it cannot drop', async () => {
  const writer = await database.connect();
  await writer.query('begin; insert into app.a values (1)');
  const { code, message } = (await hurried.call('reindex', { table: 'a' })).json;
  await writer.query('rollback');
  expect(code).toBe('timeout');
  await database.query(message.split('Run: ')[1]);
  expect(await invalidIndexes()).toEqual([]);
});

test('a reindex whose caller cancels drops its invalid indexes', async () => {
  const writer = await database.connect();
  await writer.query(`begin; insert into app."Order Items" (note) values ('n')`);
  const caller = new AbortController();
  const call = { name: 'reindex', arguments: { product: 'shop', table: 'Order Items' } };
  const running = shop.client.callTool(call, undefined, { signal: caller.signal }).catch(() => {});
  await expect.poll(invalidIndexes).toHaveLength(2);
  caller.abort();
  await running;
  await expect
    .poll(() => shop.rows('list_sessions'))
    .toContainEqual(expect.objectContaining({ query: expect.stringMatching(/^drop index/) }));
  await writer.query('rollback');
  await expect.poll(invalidIndexes).toEqual([]);
});

test("reset_stats zeroes the product's counters, and no neighbour's", async () => {
  await database.query(
    'insert into more.b values (1); insert into app.rooms values (1); insert into hr.people values (1)',
  );
  const inserted = () => Promise.all(['more.b', 'app.rooms', 'hr.people'].map((table) => counter('n_tup_ins', table)));
  await expect.poll(inserted).toEqual([1, 1, 1]);
  expect(await shop.ok('reset_stats', { table: 'b' })).toMatchObject({ tables: 1, indexes: 1, functions: 0 });
  await expect.poll(inserted).toEqual([0, 1, 1]);
  expect(await shop.ok('reset_stats')).toMatchObject({ tables: 8, functions: 1 });
  await expect.poll(inserted).toEqual([0, 0, 1]);
});
