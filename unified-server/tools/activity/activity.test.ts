import pg from 'pg';
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../../testing/cleanup.ts';
import { product } from '../../../testing/cutover.ts';
import { createDatabase } from '../../../testing/postgres.ts';
import { leastPrivileged, roles, toolsOn } from '../../../testing/tools.ts';

const SHOP = `create schema app; create table app."Order Items" (id serial primary key, card text);
  insert into app."Order Items" (card) select 'c' from generate_series(1, 20000); create table app.vault (v text);`;
const HR = 'create schema hr; create table hr.people (salary int);';
const STATEMENTS =
  'create schema ext; create extension pg_stat_statements schema ext; grant usage on schema ext to public;';

/** A session that has run these statements, or is still held up in the last. */
async function session(url, ...statements) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  onCleanup(() => client.end());
  const { pid } = (await client.query('select pg_backend_pid() as pid')).rows[0];
  for (const statement of statements) await client.query(statement);
  return { pid, start: (sql) => void client.query(sql).catch(() => {}), end: () => client.end() };
}
const pids = (rows) => rows.map(({ pid }) => pid);

describe.each(roles)('alone in a database, as %s', (role) => {
  let database;
  let shop;
  beforeAll(async () => {
    database = await createDatabase(SHOP + STATEMENTS);
    shop = await toolsOn(database, role);
  });

  test('a wait for a row shows with its table and its blocker', async () => {
    const update = `update app."Order Items" set card = 'x' where id = 1`;
    const holder = await session(database.url, 'begin', update);
    const waiter = await session(database.url);
    waiter.start(update);
    const seen = role === 'superuser';
    await expect
      .poll(() => shop.rows('list_locks', { waitingOnly: true, table: 'Order Items' }))
      .toMatchObject([
        { pid: waiter.pid, table: 'Order Items', blocked_by: [holder.pid], query: seen ? update : null },
      ]);
    expect(await shop.rows('list_locks')).toContainEqual(
      expect.objectContaining({ pid: holder.pid, mode: 'RowExclusiveLock', granted: true }),
    );
    expect(await shop.rows('list_sessions')).toContainEqual(
      expect.objectContaining({ pid: waiter.pid, blocked_by: [holder.pid], state: seen ? 'active' : null }),
    );
    expect(pids(await shop.rows('list_sessions', { state: 'idle in transaction' }))).toEqual(seen ? [holder.pid] : []);
    expect(await shop.ok('list_sessions', { limit: 1 })).toMatchObject({ truncated: true, nextOffset: 1 });
    expect((await shop.ok('list_sessions')).note?.includes('pg_read_all_stats') ?? false).toBe(!seen);
    const others = (await shop.rows('connection_summary')).filter(({ application }) => application === '');
    expect(others.reduce((sum, { connections }) => sum + connections, 0)).toBe(2);
    await holder.end();
    await waiter.end();
  });

  test('a running VACUUM and a waiting index build show their progress, or a note says why not', async () => {
    await database.query(
      `create table app.slow as select generate_series(1, 50000) as n; create table app.busy (n int)`,
    );
    const [{ total }] = await database.query("select pg_relation_size('app.slow') / 8192 as total");
    const vacuum = await session(database.url, 'set vacuum_cost_delay = 100', 'set vacuum_cost_limit = 1');
    vacuum.start('vacuum app.slow');
    const writer = await session(database.url, 'begin', 'insert into app.busy values (1)');
    (await session(database.url)).start('create index concurrently on app.busy (n)');
    if (role !== 'superuser') {
      expect((await shop.ok('maintenance_progress')).note).toContain('GRANT pg_read_all_stats');
      await database.query(`grant pg_read_all_stats to ${new URL(shop.url).username}`);
    }
    await expect
      .poll(() => shop.rows('maintenance_progress'))
      .toEqual(
        expect.arrayContaining([
          expect.objectContaining({ pid: vacuum.pid, command: 'VACUUM', table: 'slow', total }),
          expect.objectContaining({ command: 'CREATE INDEX CONCURRENTLY', table: 'busy', unit: 'transactions' }),
        ]),
      );
    await database.query(`select pg_cancel_backend(${vacuum.pid})`);
    await writer.end();
  });

  test('top_queries ranks statements, wherever the extension is', async () => {
    await session(shop.url, ...Array(200).fill('select card from app."Order Items" where id = 7'));
    const ranked = await shop.rows('top_queries', { orderBy: 'calls' });
    expect(ranked).toContainEqual(
      expect.objectContaining({ query: 'select card from app."Order Items" where id = $1', calls: '200' }),
    );
    const calls = ranked.map((row) => Number(row.calls));
    expect(calls).toEqual(calls.toSorted((one, other) => other - one));

    await database.query('revoke usage on schema ext from public');
    expect((await shop.ok('top_queries')).note?.includes('USAGE') ?? false).toBe(role !== 'superuser');
  });
});

describe('statement texts', () => {
  let database;
  let open;
  let strict;
  beforeAll(async () => {
    database = await createDatabase(SHOP + HR);
    open = await toolsOn(database);
    strict = await toolsOn(database, 'superuser', { denyTables: ['app.vault'] });
  });
  async function shown(tools, statement) {
    const { pid, end } = await session(database.url, 'set search_path = app, hr', statement);
    const { query } = (await tools.rows('list_sessions')).find((row) => row.pid === pid);
    await end();
    return query;
  }

  test.each([
    'select * from hr.people',
    'select * from PEOPLE',
    'select * from "hr" /* x */ . "people"',
    `select 'hr.people'::regclass`,
    'do $$ begin perform from hr.people; end $$',
    'set search_path = hr',
    `begin; create role someone password 'hunter2'; rollback`,
  ])('%s is withheld', async (statement) => {
    expect(await shown(open, statement)).toMatch(/^\[withheld/);
  });

  test('where something is denied, no literal, comment or denied table shows, even in a text cut short', async () => {
    const statement = `select 'é', -4.5, E'a\\'b', $x$ 41 $x$ /* 42 */ from "Order Items" where card = '4111'`;
    expect(await shown(open, statement)).toBe(statement);
    expect(await shown(strict, statement)).toBe('select ?, -?, ?, ? from "Order Items" where card = ?');
    for (const quote of ["'", '$$'])
      expect(await shown(strict, `select ${quote}${'4111 '.repeat(400)}${quote}`)).toBe('select ?');
    expect(await shown(strict, 'select * from vault')).toMatch(/^\[withheld/);
  });

  test('a password never shows', async () => {
    expect(await shown(open, 'select $$hunter2$$ as password')).toBe('select ? as password');
    expect(await shown(open, `select 'postgres://u:hunter2@h/d'`)).not.toContain('hunter2');
  });

  test('top_queries without its extension says how to get it', async () => {
    expect(await open.ok('top_queries')).toMatchObject({ rows: [], note: expect.stringContaining('CREATE EXTENSION') });
  });
});

describe.each([
  ['one database', 'one role'],
  ['one database', 'two roles'],
  ['two databases', 'one role'],
  ['two databases', 'two roles'],
])('two products in %s, as %s', (where, who) => {
  test("neither sees nor signals the other's sessions, locks or statements", async () => {
    const ours = await createDatabase(SHOP + HR + STATEMENTS);
    const theirs = where === 'one database' ? ours : await createDatabase(SHOP + HR);
    const url = who === 'one role' ? theirs.url : await leastPrivileged(theirs, ['hr']);
    const shop = await toolsOn(ours, 'superuser', {}, { hr: product(url.replace('127.0.0.1', 'localhost'), ['hr']) });

    await shop.ok('query', { product: 'hr', sql: 'select 1 as wages from people' });
    const idle = await session(url, 'with vault as (select 1) select 1 as wages, 2 from vault');
    const locking = await session(url, 'begin', 'select pg_advisory_lock(1)', 'select salary as wages from hr.people');
    const own = await session(ours.url, 'begin', 'select v from app.vault');
    const application = await session(await leastPrivileged(ours), 'select 1 as basket, 2, 3');

    expect(pids(await shop.rows('list_sessions'))).toEqual([own.pid, application.pid]);
    expect(pids(await shop.rows('list_locks'))).toEqual([own.pid]);
    const answers = JSON.stringify([
      await shop.ok('top_queries', { limit: 1000 }),
      await shop.ok('connection_summary'),
    ]);
    expect(answers).toContain('select v from app.vault');
    expect(answers).toContain('basket');
    expect(answers).not.toMatch(/wages|people|cutover:hr/);
    expect(answers.includes('is shared')).toBe(where === 'one database');

    const [pooled] = await theirs.query(
      `select pid from pg_stat_activity where application_name = 'cutover:hr/prod' and datname = current_database()`,
    );
    for (const { pid } of [idle, locking, pooled]) {
      for (const tool of ['cancel_query', 'terminate_session'])
        expect((await shop.call(tool, { pid })).json.code).toBe('not_found');
    }
    expect(pids(await shop.rows('list_sessions', { product: 'hr' }))).not.toContain(own.pid);
  });
});

test("a neighbour's session blocks without a pid, and a neighbour that does not answer counts as one", async () => {
  const database = await createDatabase(SHOP + HR);
  const gone = Object.assign(new URL(database.url), { pathname: '/no_such_database' }).href;
  const shop = await toolsOn(database, 'superuser', {}, { hr: product(gone, ['hr']) });
  await session(database.url, 'select 1');
  await session(database.url, 'begin', 'lock hr.people, app.vault');
  const waiter = await session(database.url);
  waiter.start('table app.vault');
  await expect
    .poll(() => shop.rows('list_sessions'))
    .toMatchObject([{ pid: waiter.pid, blocked_by: ['a session outside this product'] }]);
});
