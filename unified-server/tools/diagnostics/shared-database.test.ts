import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

let database;
beforeAll(async () => {
  database = await createDatabase(`
    create schema app; create schema neighbour;
    create table app.events (day int primary key) partition by range (day);
    create table app.early partition of app.events for values from (0) to (100) partition by range (day);
    create table app.earliest partition of app.early for values from (0) to (100);
    create table neighbour.late partition of app.events for values from (100) to (9000);
    insert into app.events select generate_series(90, 8000);
    create table app.handed (day int primary key) partition by list (day);
    create table app.handed_on partition of app.handed default partition by list (day);
    create table neighbour.taken partition of app.handed_on default;
    insert into app.handed select generate_series(1, 777);
    create table neighbour.log (day int) partition by list (day);
    create table app.our_log partition of neighbour.log default;

    create table app.vault (id int primary key);
    create table app.people (id int primary key, badge smallserial, safe int2 constraint to_vault references app.vault);
    select setval('app.people_badge_seq', 30000);
    create table app.visits (id int primary key, person bigint references app.people, at timestamp(0));
    create table app.short_visits () inherits (app.visits);
    create table app.readings (at timestamp primary key) partition by range (at);

    create domain app.small as int2;
    create sequence app.signed minvalue -2000000000 start 1; select setval('app.signed', 16384);
    create table app.tickets (id app.small primary key default nextval('app.signed'));
    analyze`);
});

describe.each(roles)('as the %s role', (role) => {
  let shop;
  beforeAll(async () => {
    shop = await toolsOn(database, role, { denyTables: ['vault'], denyColumns: ['app.people.badge'] });
  });
  const first = async (tool, table) => (await shop.rows(tool, { table }))[0];

  test("a partition in a neighbour's schema adds nothing to a figure, and one between two levels has its own", async () => {
    const [{ total, index }] = await database.query(
      `select pg_total_relation_size('app.earliest') as total, pg_indexes_size('app.earliest') as index`,
    );
    for (const table of ['events', 'early']) {
      expect((await shop.ok('describe_table', { table })).estimated_rows).toBe('10');
      expect((await first('storage_sizes', table)).total_bytes).toBe(total);
      expect((await first('list_indexes', table)).bytes).toBe(index);
      expect((await shop.rows('estimate_bloat', { table })).flatMap((row) => row.index ?? [])).toEqual([
        `${table}_pkey`,
      ]);
    }
  });

  test("a table whose rows are all in a neighbour's partition does not give their number", async () => {
    expect((await shop.rows('list_tables')).find(({ name }) => name === 'handed').estimated_rows).toBeNull();
    expect((await shop.ok('describe_table', { table: 'handed' })).estimated_rows).toBeUndefined();
    expect((await shop.rows('list_partitions')).map(({ name, estimated_rows }) => [name, estimated_rows])).toEqual([
      ['earliest', '10'],
      ['early', '10'],
      ['handed_on', null],
    ]);
  });

  test('the locks of a table between two levels are those of its partitions too', async () => {
    const reader = await database.connect();
    await reader.query('begin; table app.earliest');
    const locks = await shop.rows('list_locks', { table: 'early' });
    await reader.query('rollback');
    expect(locks).toMatchObject([{ table: 'earliest' }]);
  });

  test('the diagnostics cover the tables that list_tables gives', async () => {
    const measured = (await shop.rows('storage_sizes')).map(({ table }) => table);
    expect(measured.sort()).toEqual((await shop.rows('list_tables')).map(({ name }) => name).sort());
  });

  test('a misspelt schema gets no clean bill of health', async () => {
    for (const tool of ['lint_schema', 'index_problems'])
      expect((await shop.call(tool, { schema: 'ap' })).json.code).toBe('not_found');
  });

  test("health_check warns of a denied column's sequence without giving its value", async () => {
    const [found] = (await shop.rows('health_check')).filter(({ check }) => check === 'sequences');
    expect(found.object).toBe('app.people_badge_seq');
    expect(found.detail).not.toMatch(/\d/);
  });

  test("a sequence's use counts from its start to the end of the domain that it fills", async () => {
    const signed = (await shop.rows('list_sequences')).find(({ name }) => name === 'signed');
    expect(signed).toMatchObject({ limit: '32767', percent_used: 50 });
  });

  test('no advice names a key to a denied table', async () => {
    for (const tool of ['lint_schema', 'suggest_indexes']) expect((await shop.call(tool)).text).not.toContain('vault');
  });

  test('no advice narrows a column, shifts its times, or is one that Postgres refuses', async () => {
    const retyped = (await shop.rows('lint_schema')).filter(({ check }) => check.endsWith('_type'));
    expect(retyped.map(({ object, fix }) => [object, fix])).toEqual([
      ['app.readings.at', null],
      ['app.visits.at', 'alter table app.visits alter column at type timestamptz(0) using at at time zone <its zone>'],
      ['app.visits.person', null],
    ]);
  });

  test.each(['describe_table', 'sample_rows', 'count_rows', 'column_stats'])(
    '%s takes a schema, as a listing gives it',
    async (tool) => {
      expect(await shop.ok(tool, { schema: 'app', table: 'visits' })).toEqual(await shop.ok(tool, { table: 'visits' }));
      expect((await shop.call(tool, { schema: 'neighbour', table: 'log' })).json.code).toBe('not_found');
    },
  );

  test('compare_schemas needs no other product, and says when both sides are one', async () => {
    expect(await shop.ok('compare_schemas')).toMatchObject({ total: 0, note: expect.stringContaining('itself') });
  });
});

test('a role that may not read sequences is told how to get the privilege', async () => {
  const shop = await toolsOn(database, 'least-privileged');
  await database.query(`revoke select on app.signed from ${new URL(shop.url).username}`);
  for (const tool of ['list_sequences', 'health_check']) expect((await shop.ok(tool)).note).toContain('GRANT SELECT');
});
