import { beforeAll, describe, expect, test } from 'vitest';
import { fixtureDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

const wide = Array.from({ length: 60 }, (_, index) => `${index} as c${index}`);
const SETUP = `
  create table app."Order Items" (id serial primary key, "Unit ""Price""" numeric, mood app.mood, doc json, at point, v text);
  insert into app."Order Items" values
    (3, 10, 'busy', '{"a":1}', '(1,2)', repeat('x', 500)), (1, 9, 'calm', '{"a":1}', null, null), (2, 10, null, null, null, null);
  create table app.people (id int, ssn text) partition by range (id);
  create table app.people_1 partition of app.people for values from (0) to (10);
  create table app.kids (id int, ssn text) partition by range (id);
  create table app.kids_1 partition of app.kids for values from (0) to (10);
  insert into app.people values (1, 'SECRET'), (2, 'SECRET');
  insert into app.kids select * from app.people;
  create view app.people_view as select id, ssn as code from app.people;
  create materialized view app.people_copy as select id, ssn as code from app.people;
  create view app.pay as select * from neighbour.salaries;
  create table app.notes as select n, case when n <= 2 then 'mine' else 'HIDDEN' end as body from generate_series(1, 500) n;
  alter table app.notes enable row level security;
  create policy mine on app.notes using (body = 'mine');
  create table app.large as select n from generate_series(1, 50000) n;
  create table app.wide as select ${wide};
  create table app.staff (ssn int primary key, name text);
  insert into app.staff values (2, 'b'), (1, 'a');
  create table app.empty (n int);
  analyze app.people, app.kids, app.people_copy, app.notes, app.large;`;

let database;
beforeAll(async () => {
  database = await fixtureDatabase();
  await database.query(SETUP);
});

describe.each(roles)('as a %s role', (role) => {
  let tools;
  beforeAll(async () => {
    tools = await toolsOn(database, role, { denyColumns: ['app.people.ssn', 'app.kids_1.ssn', 'app.staff.ssn'] });
  });

  test('a sample is the first rows by key, and says when there are more', async () => {
    const args = { table: 'Order Items', columns: ['ID', 'Unit "Price"'], limit: 2 };
    expect(await tools.ok('sample_rows', args)).toMatchObject({
      rows: [
        [1, '9'],
        [2, '10'],
      ],
      truncated: true,
    });
    const last = await tools.ok('sample_rows', { ...args, where: 'id > $1', params: [2] });
    expect(last).toMatchObject({ rows: [[3, '10']], truncated: false });
  });

  test('a sample goes by a key that it does not show, but never by a denied one', async () => {
    const moods = await tools.ok('sample_rows', { table: 'Order Items', columns: ['mood'] });
    expect(moods.rows).toEqual([['calm'], [null], ['busy']]);
    expect((await tools.ok('sample_rows', { table: 'staff', columns: ['name'] })).rows).toEqual([['b'], ['a']]);
  });

  test.each([
    [{}, 2000],
    [{ where: 'id <= 5 -- the first' }, 5],
    [{ where: 'WHERE id = any($1);', params: [[1, 2]] }, 2],
    [{ table: 'big_orders' }, 1920],
    [{ exact: false }, 2000],
  ])('count_rows with %j gives %i', async (args, count) => {
    expect(await tools.ok('count_rows', { table: 'orders', ...args })).toMatchObject({
      count,
      exact: !('exact' in args),
    });
  });

  test.each([
    ['true) union select 1 where (true', 'syntax_error'],
    ['true union select 1', 'invalid_arguments'],
    ['true group by id', 'invalid_arguments'],
    ['true; delete from orders', 'not_a_read'],
    ['true for update', 'not_a_read'],
    ['exists (select from neighbour.salaries)', 'outside_product'],
    ['close_order(id) > 0', 'function_refused'],
    ["exists (select from people where ssn like 'S%')", 'denied'],
  ])('the condition %j is refused', async (where, code) => {
    for (const tool of ['count_rows', 'sample_rows']) {
      expect((await tools.call(tool, { table: 'orders', where })).json.code).toBe(code);
    }
  });

  describe.each(['sample_rows', 'column_stats'])('%s', (tool) => {
    test.each(['people', 'people_1', 'kids', 'kids_1'])('leaves the denied column of %s out', async (table) => {
      const answer = await tools.call(tool, { table });
      expect(answer.json.note).toBe('Denied columns are left out: ssn.');
      expect(answer.text).not.toContain('SECRET');
      expect((await tools.call(tool, { table, columns: ['ssn'] })).json.code).toBe('denied');
    });

    test.each([
      ['people_view', 'denied'],
      ['people_copy', 'denied'],
      ['pay', 'outside_product'],
      ['neighbour.salaries', 'not_found'],
    ])('refuses %s', async (table, code) => {
      expect((await tools.call(tool, { table })).json.code).toBe(code);
    });
  });

  test('a table that was never analysed has exact statistics, whatever its types', async () => {
    const stats = await tools.rows('column_stats', { table: '"Order Items"' });
    expect(stats.map(({ column, nulls, distinct, min, max }) => [column, nulls, distinct, min, max])).toEqual([
      ['id', 0, 3, '1', '3'],
      ['Unit "Price"', 0, 2, '9', '10'],
      ['mood', 1, 2, 'calm', 'busy'],
      ['doc', 1, 1, null, null],
      ['at', 2, 1, null, null],
      ['v', 2, 1, `${'x'.repeat(100)}…`, `${'x'.repeat(100)}…`],
    ]);
    expect(stats[1]).toMatchObject({ rows: 3, common: [{ value: '10', count: 2 }] });
    expect(await tools.rows('column_stats', { table: 'empty' })).toMatchObject([{ rows: 0, min: null, common: [] }]);
  });

  test('statistics cover only the rows that row-level security shows', async () => {
    const { text, json } = await tools.call('column_stats', {
      table: 'notes',
      sampleSize: role === 'superuser' ? 999 : 9,
    });
    expect([json.rows[0][2], text.includes('HIDDEN')]).toEqual(role === 'superuser' ? [500, true] : [2, false]);
    expect(json.note).toBeUndefined();
  });

  test('statistics of a part say which part', async () => {
    const random = await tools.ok('column_stats', { table: 'large', sampleSize: 10_000 });
    expect(random.note).toContain('random 20%');
    expect(random.rows[0][2]).toSatisfy((rows: number) => rows > 3000 && rows < 20_000);
    expect((await tools.ok('column_stats', { table: 'big_orders', sampleSize: 7 })).note).toContain('first 7 rows');
  });

  test('the statistics of a wide table come in pages', async () => {
    expect(await tools.ok('column_stats', { table: 'wide' })).toMatchObject({ truncated: true, nextOffset: 50 });
    const rest = await tools.rows('column_stats', { table: 'wide', offset: 50 });
    expect(rest.map(({ min }) => Number(min))).toEqual([50, 51, 52, 53, 54, 55, 56, 57, 58, 59]);
  });
});
