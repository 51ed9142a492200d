import pg from 'pg';
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../../testing/cleanup.ts';
import { type Cluster, queryOnce, startPostgres, type TestDatabase } from '../../../testing/postgres.ts';
import { leastPrivileged, toolsOn } from '../../../testing/tools.ts';
import { diagnostics } from './index.ts';

type Tools = Awaited<ReturnType<typeof toolsOn>>;
let primary: Cluster;
let standby: Cluster;
const on: Record<string, Tools> = {};

function databaseAt(url: string): TestDatabase {
  const connect = async () => {
    const client = new pg.Client(url).on('error', () => {});
    await client.connect();
    onCleanup(() => client.end());
    return client;
  };
  return { name: 'postgres', url, query: (sql, params) => queryOnce(url, sql, params), connect };
}

beforeAll(async () => {
  const settings = { wal_level: 'logical', max_connections: 25, archive_command: 'copy-with hunter2', work_mem: '5MB' };
  primary = await startPostgres({ settings });
  await queryOnce(
    primary.url,
    `create schema app; create table app."Order Items" (id serial primary key, a int);
     create unlogged table app.scratch (id serial, a int); create index on app.scratch (a);
     insert into app."Order Items" (a) values (1), (1)`,
  );
  await queryOnce(primary.url, 'create database elsewhere');
  const slot = (name: string) => `select pg_create_logical_replication_slot('${name}', 'pgoutput')`;
  await queryOnce(new URL('elsewhere', primary.url).href, slot('theirs'));
  await queryOnce(primary.url, slot('ours'));
  const reader = new URL(await leastPrivileged(databaseAt(primary.url)));
  standby = await primary.standby();
  on.primary = await toolsOn(databaseAt(primary.url));
  on.standby = await toolsOn(databaseAt(standby.url));
  on['primary, least-privileged'] = await toolsOn(databaseAt(reader.href));
  reader.port = new URL(standby.url).port;
  on['standby, least-privileged'] = await toolsOn(databaseAt(reader.href));
}, 90_000);

describe.each(['primary', 'standby', 'primary, least-privileged', 'standby, least-privileged'])('on a %s', (place) => {
  test("every diagnostic answers, with no secret and no other database's slot", async () => {
    const secrets = new RegExp(`hunter2|theirs|elsewhere|${new URL(primary.url).password}`);
    for (const { name } of diagnostics) {
      const answer = await on[place]!.ok(name, name === 'list_settings' ? { limit: 1000 } : {});
      expect(JSON.stringify(answer), name).not.toMatch(secrets);
    }
    for (const tool of ['explain_query', 'suggest_indexes'])
      expect((await on[place]!.ok(tool, { sql: 'select id from "Order Items" where a = 1' })).rows).not.toEqual([]);
  });

  test('replication_status says which it is, and what the role cannot see', async () => {
    const status = await on[place]!.ok('replication_status');
    expect(status.role).toBe(place.split(',')[0]);
    expect('note' in status).toBe(place.includes('least'));
  });
});

test('the primary shows its replica and slot, and the standby its recovery', async () => {
  await expect
    .poll(() => on.primary!.ok('replication_status'), { timeout: 10_000 })
    .toMatchObject({ recovery: null, replicas: [{ state: 'streaming' }], slots: [{ name: 'ours', active: false }] });
  await expect
    .poll(() => on.standby!.ok('replication_status'), { timeout: 10_000 })
    .toMatchObject({ recovery: { receiving: true, paused: false, lag_seconds: 0 }, replicas: [] });
});

test("list_settings gives the server's values, not those of our own connection, and hides secrets", async () => {
  const setting = async (name: string) => (await on.standby!.rows('list_settings', { name }))[0];
  expect(await setting('work_mem')).toMatchObject({ value: '5120', unit: 'kB', changed: true });
  expect(await setting('statement_timeout')).toMatchObject({ value: '0', changed: false });
  expect(await setting('primary_conninfo')).toMatchObject({ value: '(hidden)' });
});

test('health_check finds a paused standby', async () => {
  await queryOnce(standby.url, 'select pg_wal_replay_pause()');
  const fixes = (await on.standby!.rows('health_check')).map(({ fix }) => fix);
  expect(fixes).toContain('select pg_wal_replay_resume()');
});

test('health_check finds wraparound, an invalid index, a full server, an open transaction and an idle slot', async () => {
  const database = databaseAt(primary.url);
  const found = async () =>
    (await on.primary!.rows('health_check', { longSeconds: 0 }))
      .filter(({ check }) => check !== 'settings')
      .map(({ check, object }) => `${check}: ${object}`);
  expect(await found()).toEqual(['replication: slot ours']);

  await expect(database.query('create unique index concurrently broken on app."Order Items" (a)')).rejects.toThrow();
  const open = await database.connect();
  await open.query('begin; table app."Order Items"');
  const [{ pid }] = (await open.query('select pg_backend_pid() as pid')).rows;
  for (let count = 0; count < 15; count++) await database.connect();
  // Using up a billion transactions would take hours, so the catalogue is told that it happened.
  await database.query(`update pg_database set datfrozenxid = '3000000000' where datname = current_database()`);
  expect((await found()).sort()).toEqual([
    'connections: max_connections',
    'invalid_indexes: app.broken',
    `long_transactions: pid ${pid}`,
    'replication: slot ours',
    'wraparound: postgres',
  ]);
});
