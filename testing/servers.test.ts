import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { startNats } from './nats.ts';
import { createDatabase, fixtureDatabase, hasHypopg, queryOnce, startPgBouncer, startPostgres } from './postgres.ts';

test('each database is fresh, and the shared server asks for its password', async () => {
  const [fixture, empty] = await Promise.all([fixtureDatabase(), createDatabase()]);
  expect(await fixture.query('select count(*)::int from app.orders where id > $1', [0])).toEqual([{ count: 2000 }]);
  await expect(empty.query('table app.orders')).rejects.toThrow('does not exist');
  await expect(queryOnce(empty.url.replace('@', 'wrong@'), 'select')).rejects.toThrow('password authentication');
});

test('pg_stat_statements loads, and HypoPG does exactly where hasHypopg says so', async () => {
  const database = await createDatabase('create extension pg_stat_statements; create table items (id int)');
  expect(await database.query('select from pg_stat_statements')).not.toEqual([]);
  const [attempt] = await Promise.allSettled([
    database.query("create extension hypopg; select hypopg_create_index('create index on items (id)')"),
  ]);
  expect(attempt.status === 'fulfilled').toBe(hasHypopg());
});

test('PgBouncer reaches the database behind it', async () => {
  const database = await createDatabase();
  const { url } = await startPgBouncer(database);
  expect(url).not.toBe(database.url);
  expect(await queryOnce(url, 'select current_database() as name')).toEqual([{ name: database.name }]);
});

test('a private cluster has a verifiable certificate, survives a restart and feeds a standby', async () => {
  const primary = await startPostgres({ tls: true, settings: { work_mem: '7MB' } });
  const verified = `${primary.url}?sslmode=verify-full&sslrootcert=${primary.caFile}`;
  expect(await queryOnce(verified, 'show work_mem')).toEqual([{ work_mem: '7MB' }]);

  await primary.stop();
  await expect(queryOnce(primary.url, 'select')).rejects.toMatchObject({ code: 'ECONNREFUSED' });
  await primary.restart();

  const standby = await primary.standby();
  await queryOnce(primary.url, 'create table copied as select 1 as id');
  await expect
    .poll(() => queryOnce(standby.url, 'select id, pg_is_in_recovery() as standby from copied'))
    .toEqual([{ id: 1, standby: true }]);
});

test('NATS keeps its address and its streams over a restart', async () => {
  const nats = await startNats();
  const before = await connect({ servers: nats.url });
  await (await jetstreamManager(before)).streams.add({ name: 'kept', subjects: ['kept'] });
  await jetstream(before).publish('kept', 'one');
  await before.close();

  await nats.stop();
  await expect(connect({ servers: nats.url })).rejects.toThrow();
  await nats.start();

  const after = await connect({ servers: nats.url });
  const { state } = await (await jetstreamManager(after)).streams.info('kept');
  await after.close();
  expect(state.messages).toBe(1);
});
