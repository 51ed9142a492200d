import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase, hasHypopg } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

const SETUP = `
  create schema app; create schema more; create schema neighbour; create schema "Ex t";
  create table app."Order Items" (id serial primary key, a int, b int, note text);
  insert into app."Order Items" (a, b) values (1, 1), (1, 2);
  create index first on app."Order Items" (a, b);
  create index "Second One" on app."Order Items" (a, b);
  create index prefix on app."Order Items" (a);
  create unique index copy_of_key on app."Order Items" (id);
  create index lower_1 on app."Order Items" (lower(note)) where b > 0;
  create index lower_2 on app."Order Items"    (lower(note))   where b > 0;
  create table more.t (id int primary key, a int);
  create index first on more.t (a);
  create table neighbour.t (a int);
  create index first on neighbour.t (a); create index again on neighbour.t (a);

  create table app.unlike (a text, b int, c int, constraint one unique (c), constraint wider unique (c, b));
  alter table app.unlike add constraint two unique (c);
  create index on app.unlike (a); create index on app.unlike (a desc); create index on app.unlike (a nulls first);
  create index on app.unlike (a text_pattern_ops); create index on app.unlike (a collate "POSIX");
  create index on app.unlike using hash (a); create unique index on app.unlike (a);
  create index on app.unlike (a) where b > 0; create index on app.unlike (a) where b > 1;
  create index on app.unlike (lower(a)); create index on app.unlike (upper(a));

  create table app.customers (id int primary key);
  create table app.links (customer int references app.customers, other int references app.customers, primary key (customer, other));
  create table app.served (id int primary key, customer int references app.customers);
  create index for_the_key on app.served (customer) where customer is not null;
  create table app.events (day int, customer int references app.customers, kind int) partition by range (day);
  create table app.events_a partition of app.events for values from (0) to (10);
  create table app.events_b partition of app.events for values from (10) to (20);
  create index by_day on app.events (day); create index by_day_again on app.events (day);
  insert into app.events select g % 20, null, g from generate_series(1, 20000) g;

  create table app."Big Orders" (id serial primary key, "Buyer" int, code varchar(20), placed date, secret int);
  insert into app."Big Orders" ("Buyer", code, placed, secret)
    select g % 5000, 'c' || g, date '2020-01-01' + g % 900, g from generate_series(1, 30000) g;
  create view app.trusted as select id from app."Big Orders" where secret = 7;
  analyze;`;

describe.each(roles)('index advice for a %s', (role) => {
  let tools: Awaited<ReturnType<typeof toolsOn>>;
  beforeAll(async () => {
    const database = await createDatabase(SETUP);
    await expect(database.query('create unique index concurrently broken on app."Order Items" (a)')).rejects.toThrow();
    if (hasHypopg())
      await database.query('create extension hypopg schema "Ex t"; grant usage on schema "Ex t" to public');
    const settings = { schemas: ['app', 'more'], denyColumns: ['Big Orders.secret'], allowViews: ['trusted'] };
    tools = await toolsOn(database, role, settings);
  });
  const suggested = async (sql: string, params?: unknown[]) =>
    (await tools.rows('suggest_indexes', { sql, params })).map(({ fix }) => fix);

  test('invalid, duplicate and redundant indexes are found, and none that differs or backs a constraint', async () => {
    const rows = (await tools.rows('index_problems')).filter(({ problem }) => problem !== 'unused');
    expect(Object.fromEntries(rows.map(({ index, problem, fix }) => [index, [problem, fix]]))).toEqual({
      broken: ['invalid', 'reindex index concurrently app.broken'],
      'Second One': ['duplicate', 'drop index concurrently app."Second One"'],
      copy_of_key: ['duplicate', 'drop index concurrently app.copy_of_key'],
      lower_2: ['duplicate', 'drop index concurrently app.lower_2'],
      by_day_again: ['duplicate', 'drop index app.by_day_again'],
      prefix: ['redundant', 'drop index concurrently app.prefix'],
    });
  });

  test('an unused index is advised away unless a key needs it or it stands in for a duplicate', async () => {
    const rows = await tools.rows('index_problems');
    const unused = rows.filter(({ problem, table }) => problem === 'unused' && table !== 'unlike');
    expect(unused.map(({ schema, index, fix }) => [schema, index, fix])).toEqual([
      ['app', 'for_the_key', null],
      ['more', 'first', 'drop index concurrently more.first'],
    ]);
    expect(rows.filter(({ index }) => ['one', 'two', 'wider'].includes(index))).toEqual([]);
  });

  test('without SQL, only the foreign keys that no index serves are suggested', async () => {
    expect((await tools.rows('suggest_indexes')).map(({ fix }) => fix)).toEqual([
      'create index on app.events (customer)',
      'create index concurrently on app.links (other)',
    ]);
  });

  test('a statement gets indexes for its filters, sorts and joins, costed where HypoPG is', async () => {
    const sql = 'select id from "Big Orders" where placed > $1 and "Buyer" = 7';
    const answer = await tools.ok('suggest_indexes', { sql, params: ['2021-01-01'] });
    const [[, , , , fix, before, after]] = answer.rows;
    expect(fix).toBe('create index concurrently on app."Big Orders" ("Buyer", placed)');
    expect(after !== null && after < before / 2).toBe(hasHypopg());
    expect(answer.note.includes('create extension hypopg')).toBe(!hasHypopg());

    const on = (columns: string) => `create index concurrently on app."Big Orders" (${columns})`;
    expect(await suggested(`select id from "Big Orders" where code = 'c5'`)).toEqual([on('code')]);
    expect(await suggested('select id from "Big Orders" order by placed desc limit 5')).toEqual([on('placed')]);
    expect(
      await suggested('select b.id from "Big Orders" a join "Big Orders" b on b."Buyer" = a."Buyer" where a.id = 3'),
    ).toEqual([on('"Buyer"')]);
    expect(
      await suggested(
        'select id from "Big Orders" where "Buyer" = (select max(id) from customers) and id not in (select other from links)',
      ),
    ).toContain(on('"Buyer"'));
    expect(await suggested('select day from events where kind = 5')).toEqual(['create index on app.events (kind)']);
  });

  test('nothing is suggested that exists, cannot help, or is on a denied column', async () => {
    expect(await suggested('select code from "Big Orders" where id = 5')).toEqual([]);
    expect(await suggested(`select code from "Big Orders" where "Buyer"::text = '5'`)).toEqual([]);
    expect(await suggested('select id from trusted')).toEqual([]);
  });

  test.each(['suggest_indexes', 'explain_query'])('%s takes SQL only through the guard', async (tool) => {
    for (const [sql, reason] of [
      ['delete from customers', 'not_a_read'],
      ['select a from neighbour.t', 'outside_product'],
      ['select id from "Big Orders" where secret = 1', 'denied'],
    ]) {
      expect(await tools.call(tool, { sql })).toMatchObject({ isError: true, text: expect.stringContaining(reason!) });
    }
  });

  test('a hypothetical index shapes one plan and is gone by the next, even after a failure', async () => {
    const sql = 'select id from "Big Orders" where "Buyer" = 7';
    const indexes = [{ table: 'Big Orders', columns: ['Buyer'] }];
    const planned = await tools.call('explain_query', { sql, indexes });
    expect(planned.text).toMatch(hasHypopg() ? /Index Scan/ : /Seq Scan.*create extension hypopg/);
    expect((await tools.call('explain_query', { sql })).text).toContain('Seq Scan');
    expect((await tools.call('explain_query', { sql: `${sql} and id = 1 / 0`, indexes })).text).toContain('by zero');
    expect((await tools.call('explain_query', { sql })).text).toContain('Seq Scan');
  });

  test('a hypothetical index is only ever names, of what the product may read', async () => {
    const refusal = async (table: string, column: string) =>
      (await tools.call('explain_query', { sql: 'select 1', indexes: [{ table, columns: [column] }] })).text;
    expect(await refusal('Big Orders', 'secret')).toContain('denied column');
    expect(await refusal('neighbour.t', 'a')).toContain('not_found');
    expect(await refusal('links', 'other) where (true')).toMatch(hasHypopg() ? /does not exist/ : /extension hypopg/);
  });

  test('explain_query gives real rows with analyze, and JSON when asked', async () => {
    const { rows } = await tools.ok('explain_query', { sql: 'table "Order Items";', analyze: true, format: 'json' });
    expect(rows[0][0][0].Plan).toMatchObject({ 'Relation Name': 'Order Items', 'Actual Rows': 2 });
  });
});
