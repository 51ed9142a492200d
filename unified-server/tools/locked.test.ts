import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase } from '../../testing/postgres.ts';
import { roles, toolsOn } from '../../testing/tools.ts';
import { groups } from './groups.ts';

const tablesIn = (schema) => `
  create schema ${schema}; set search_path = ${schema};
  create table orders (id int primary key);
  create table "Order Items" (
    id serial primary key, parent int references orders, note text default 'none' check (note <> ''),
    twice int generated always as (id * 2) stored);
  insert into "Order Items" (note) select 'n' || g from generate_series(1, 2000) g;
  create index on "Order Items" (parent) where parent is not null;
  create index lowered on "Order Items" (lower(note)); create index raised on "Order Items" (upper(note));
  create policy own on "Order Items" using (id > 0);
  create trigger same before update on "Order Items" for each row when (old.id > 0)
    execute function suppress_redundant_updates_trigger();
  create view notes as select note from "Order Items";
  create table days (day int) partition by range (day);
  create table early partition of days for values from (0) to (9);
  create index on days (day);`;
const lockAll = (schema) => `
  set search_path = ${schema}; lock orders, "Order Items", days, notes; alter sequence "Order Items_id_seq" cache 2;`;

const NEEDS_A_NAME = ['describe_table', 'get_definition', 'compare_schemas'];
const listings = ['targets', 'schema', 'security', 'activity', 'diagnostics']
  .flatMap((group) => groups[group])
  .filter(({ name, effect }) => effect === 'read' && !NEEDS_A_NAME.includes(name))
  .map(({ name }) => name);

let database;
beforeAll(async () => {
  database = await createDatabase(`${tablesIn('app')} ${tablesIn('neighbour')} analyze`);
});

async function holding(statements) {
  const migration = await database.connect();
  await migration.query(`begin; ${statements}`);
  return () => migration.query('rollback');
}

describe.each(roles)('as the %s role', (role) => {
  let shop;
  beforeAll(async () => {
    // A call that waits ends in a time-out, since the lock is never given up.
    shop = await toolsOn(database, role, { limits: { timeoutMs: 5000 } });
  });
  const failing = async () => {
    const answers = await Promise.all(listings.map((tool) => shop.call(tool)));
    return listings.filter((_, at) => answers[at].isError);
  };

  describe('while a migration holds every table', () => {
    beforeAll(() => holding(lockAll('app') + lockAll('neighbour')));

    test('no listing waits', async () => expect(await failing()).toEqual([]));

    test('an answer says what the lock kept from it', async () => {
      const { columns, indexes } = await shop.ok('describe_table', { table: 'Order Items' });
      expect(columns.map((column) => column.default)).toEqual([
        expect.stringContaining('locked'),
        undefined,
        expect.stringContaining('locked'),
        undefined,
      ]);
      expect(indexes[0]).toContain('locked');
      expect(await shop.rows('list_sequences')).toMatchObject([{ last_value: null, hidden: 'locked' }]);
      expect((await shop.ok('storage_sizes')).note).toContain('app."Order Items"');
      expect((await shop.ok('storage_sizes')).note).not.toContain('neighbour');
      expect(Number((await shop.rows('storage_sizes'))[0].index_bytes)).toBeGreaterThan(100_000);
    });

    test('indexes that cannot be read are not taken for duplicates, or for missing', async () => {
      expect((await shop.rows('index_problems')).filter(({ problem }) => problem !== 'unused')).toEqual([]);
      expect(await shop.rows('suggest_indexes')).toEqual([]);
    });

    test('what must be exact is refused, with the lock as the cause', async () => {
      const answers = await Promise.all([
        shop.call('get_definition', { name: 'notes' }),
        shop.call('compare_schemas', { otherProduct: 'shop' }),
      ]);
      for (const { json } of answers)
        expect(json).toMatchObject({ code: 'timeout', message: expect.stringContaining('locked') });
    });
  });

  describe('while an index is rebuilt', () => {
    beforeAll(() => holding('reindex index app.lowered; reindex index app.early_day_idx'));
    test('no listing waits', async () => expect(await failing()).toEqual([]));
  });
});
