import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

let database;
beforeAll(async () => {
  database = await createDatabase(`
    create schema app; create schema go; create schema neighbour; set search_path = app;
    create table flyway_schema_history as select * from (values (1, '1', 'init', now(), true), (2, '2', 'more', now(), false))
      v (installed_rank, version, description, installed_on, success);
    create table databasechangelog as select 'a' id, 'log.xml' filename, now() dateexecuted, 1 orderexecuted, 'EXECUTED' exectype;
    create table _prisma_migrations as
      select 'init' migration_name, now() started_at, null::timestamptz finished_at, null::timestamptz rolled_back_at;
    create table schema_migrations as select unnest(array['9', '10']) as version;
    create table go.schema_migrations as select 3::int8 as version, true dirty;
    create table django_migrations as select 1 id, 'auth' app, '0001' as name, now() applied;
    create table alembic_version as select 'ae10' version_num;
    create table knex_migrations as select 1 id, 'a.js' as name, 1 batch, now() migration_time;
    create table goose_db_version as select 1 id, 5 version_id, true is_applied, now() tstamp;
    create table "SequelizeMeta" as select 's.js' as name;
    create table migrations as select 1 id, 17::int8 as timestamp, 'Init17' as name;
    create table __drizzle_migrations as select 1 id, 'f00' hash, 18::int8 created_at;
    create table go.migrations (bird text);
    create table neighbour.alembic_version as select 'theirs' version_num;
    create view go.alembic_version as table neighbour.alembic_version`);
});

describe.each(roles)('as the %s role', (role) => {
  test('each tool is known by its table, and its newest migration comes first', async () => {
    const shop = await toolsOn(database, role, { schemas: ['app', 'go'] });
    const { histories } = await shop.ok('list_migrations', { limit: 1 });
    const read = histories.filter(({ migrations }) => migrations);
    expect(Object.fromEntries(read.map(({ tool, migrations }) => [tool, migrations]))).toMatchObject({
      Flyway: [{ version: '2', status: 'failed' }],
      Liquibase: [{ version: 'a', status: 'applied' }],
      Prisma: [{ name: 'init', status: 'unfinished' }],
      Rails: [{ version: '10' }],
      'golang-migrate': [{ version: '3', status: 'dirty' }],
      Django: [{ name: 'auth.0001' }],
      Alembic: [{ version: 'ae10' }],
      Knex: [{ name: 'a.js' }],
      goose: [{ version: '5' }],
      Sequelize: [{ name: 's.js' }],
      TypeORM: [{ version: '17' }],
      Drizzle: [{ hash: 'f00' }],
    });
    expect(read).toHaveLength(12);
    expect(read.find(({ tool }) => tool === 'Rails')).toMatchObject({ truncated: true, nextOffset: 1 });
    expect(histories.filter(({ note }) => note)).toMatchObject([{ schema: 'go', table: 'alembic_version' }]);
    expect(JSON.stringify(histories)).not.toContain('theirs');
  });

  test('denied tables and columns are not read', async () => {
    const shop = await toolsOn(database, role, {
      denyTables: ['knex_migrations'],
      denyColumns: ['alembic_version.version_num'],
    });
    const text = JSON.stringify(await shop.ok('list_migrations'));
    expect(text).toContain('denied column');
    expect(text).not.toMatch(/ae10|knex/);
  });
});
