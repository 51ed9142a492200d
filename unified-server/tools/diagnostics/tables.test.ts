import { beforeAll, describe, expect, test, vi } from 'vitest';
import { createDatabase, type TestDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

const SETUP = `
  create schema app; create schema neighbour;
  create table app."Order Items" (id serial primary key, note text) with (autovacuum_enabled = off);
  create table app.tight (id int primary key, note text) with (fillfactor = 50, autovacuum_vacuum_insert_threshold = -1);
  insert into app."Order Items" (note) select repeat('x', 100) from generate_series(1, 80000);
  insert into app.tight select g, repeat('x', 100) from generate_series(1, 20000) g;
  create table app.days (day int primary key) partition by list (day);
  do $$ begin for d in 1..365 loop
    execute format('create table app.day_%s partition of app.days for values in (%s)', d, d); end loop; end $$;
  create materialized view app.totals as select count(*) from app.days;

  select setval('app."Order Items_id_seq"', 2000000000);
  create sequence app.wide; select setval('app.wide', 26000);
  create sequence app.down as smallint increment -1; select setval('app.down', -32000);
  create sequence app.round maxvalue 10 cycle; select setval('app.round', 10);
  create table app.sloppy (n smallint default nextval('app.wide'), item smallint references app."Order Items", at timestamp);
  alter table app.sloppy add constraint positive check (n > 0) not valid;
  create policy mine on app.sloppy using (true);
  create function app.elevated(a int) returns int language sql security definer as 'select 1';

  create table app.hidden (id smallserial); select setval('app.hidden_id_seq', 32000);
  create table neighbour.theirs (id smallserial); select setval('neighbour.theirs_id_seq', 32000);
  create index on app.hidden (id); create index on neighbour.theirs (id);`;

let database: TestDatabase;
beforeAll(async () => {
  database = await createDatabase(SETUP);
  // A session reports its counters as it ends, and Postgres 14 drops some of a burst, so these touch few tables.
  await database.query('delete from app."Order Items" where id % 4 <> 0; insert into app.days values (7), (8), (365)');
  const counted = `select sum(n_tup_del)::int as deleted, sum(n_tup_ins) filter (where relname ~ '^day')::int as days from pg_stat_user_tables`;
  await vi.waitFor(async () => expect(await database.query(counted)).toEqual([{ deleted: 60000, days: 3 }]), 20_000);
  await database.query('analyze');
});

test('inserts alone make a vacuum due, as they do for autovacuum', async () => {
  const growing = await createDatabase(`
    create schema app; create table app.log (n int) with (autovacuum_enabled = off);
    insert into app.log select generate_series(1, 5000)`);
  const tools = await toolsOn(growing);
  const status = () => tools.rows('vacuum_status');
  await expect.poll(status).toMatchObject([{ dead_rows: '0', vacuum_due: true }]);
  await growing.query('vacuum app.log');
  await expect.poll(status).toMatchObject([{ vacuum_due: false }]);
});

describe.each(roles)('table diagnostics for a %s', (role) => {
  let tools: Awaited<ReturnType<typeof toolsOn>>;
  beforeAll(async () => {
    tools = await toolsOn(database, role, { denyTables: ['hidden'] });
  });
  const only = async (tool: string, table: string) => (await tools.rows(tool, { table }))[0];

  test.each(['table_stats', 'storage_sizes', 'cache_stats', 'vacuum_status', 'estimate_bloat'])(
    "%s lists each of the product's tables once, and no other",
    async (tool) => {
      const tables = (await tools.rows(tool)).filter(({ index }) => !index).map(({ table }) => table);
      expect(tables.sort()).toEqual(['Order Items', 'days', 'sloppy', 'tight', 'totals']);
      expect(await tools.ok(tool, { limit: 2 })).toMatchObject({ truncated: true, nextOffset: 2 });
      expect((await tools.call(tool, { schema: 'neighbour' })).json.code).toBe('not_found');
    },
  );

  test.each(['health_check', 'lint_schema', 'index_problems', 'suggest_indexes'])(
    "%s names no denied table, and nothing of a neighbour's",
    async (tool) => expect(JSON.stringify(await tools.ok(tool))).not.toMatch(/hidden|theirs|neighbour/),
  );

  test("figures are Postgres's own, summed over partitions", async () => {
    const [{ bytes }] = (await database.query(
      `select sum(pg_total_relation_size(relid)) as bytes from pg_partition_tree('app.days')`,
    )) as any;
    expect(await only('storage_sizes', 'days')).toMatchObject({ total_bytes: bytes, kind: 'partitioned table' });
    expect(await only('table_stats', 'days')).toMatchObject({ live_rows: '3', inserts: '3' });
    expect(await only('table_stats', 'day_7')).toMatchObject({ table: 'day_7', inserts: '1' });
    expect((await only('cache_stats', 'Order Items')).hit_percent).toBeGreaterThan(50);
  });

  test('dead rows make a vacuum due', async () => {
    const due = { dead_rows: '60000', dead_percent: 75, vacuum_due: true, autovacuum: false };
    expect(await only('vacuum_status', 'Order Items')).toMatchObject(due);
    expect(await only('vacuum_status', 'tight')).toMatchObject({ dead_rows: '0', vacuum_due: false });
  });

  test('deleted rows count as bloat, and room left by a fillfactor does not', async () => {
    const bloated = await tools.rows('estimate_bloat', { table: 'Order Items' });
    expect(bloated.map(({ fix }) => fix)).toEqual([
      'vacuum full app."Order Items"',
      'reindex index concurrently app."Order Items_pkey"',
    ]);
    for (const { wasted_percent } of bloated) expect(Math.abs(wasted_percent - 75)).toBeLessThan(3);
    const tight = await tools.rows('estimate_bloat', { table: 'tight' });
    expect(tight.map(({ wasted_percent }) => wasted_percent < 5)).toEqual([true, true]);
  });

  test('health_check finds dead rows and sequences near a limit', async () => {
    const rows = await tools.rows('health_check');
    expect(rows.find(({ check }) => check === 'vacuum').fix).toBe('vacuum (analyze) app."Order Items"');
    const sequences = rows
      .filter(({ check }) => check === 'sequences')
      .map(({ severity, object }) => [severity, object]);
    const near = [
      ['critical', 'app."Order Items_id_seq"'],
      ['critical', 'app.down'],
      ['warning', 'app.wide'],
    ];
    expect(sequences).toEqual(near);
    expect(rows.find(({ check }) => check === 'sequences').fix).toBe(
      'alter table app."Order Items" alter column id type bigint; alter sequence app."Order Items_id_seq" as bigint no maxvalue',
    );
  });

  test('lint_schema finds each design fault, and leaves sound tables alone', async () => {
    expect((await tools.rows('lint_schema')).map(({ severity, check, fix }) => [severity, check, fix])).toEqual([
      ['critical', 'policies_not_enforced', 'alter table app.sloppy enable row level security'],
      ['warning', 'definer_search_path', 'alter routine app.elevated(integer) set search_path = app, pg_temp'],
      ['warning', 'foreign_key_type', 'alter table app.sloppy alter column item type integer'],
      ['warning', 'no_primary_key', 'alter table app.sloppy add primary key (<columns>)'],
      ['warning', 'unindexed_foreign_key', 'create index concurrently on app.sloppy (item)'],
      ['warning', 'unvalidated_constraint', 'alter table app.sloppy validate constraint positive'],
      [
        'info',
        'column_type',
        'alter table app.sloppy alter column at type timestamptz using at at time zone <its zone>',
      ],
    ]);
  });

  test('io_stats has the same keys on every version, and a note where pg_stat_io is absent', async () => {
    const [{ recent }] = (await database.query(`select to_regclass('pg_stat_io') is not null as recent`)) as any;
    const stats = await tools.ok('io_stats');
    expect(stats.database.blocks_hit).toBeGreaterThan(0);
    expect(stats.wal.writes).toBeGreaterThan(0);
    expect(stats.checkpoints.requested).toBeTypeOf('number');
    expect(stats.io?.length > 0).toBe(recent);
    expect(stats.note.includes('pg_stat_io')).toBe(!recent);
  });
});
