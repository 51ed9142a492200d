import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { toolsOn } from '../../testing/tools.ts';
import { MAX_SQL_BYTES } from './parse.ts';

const SETUP = `
  create extension citext; create extension pg_trgm; create extension tablefunc; create extension pg_stat_statements;
  set check_function_bodies = off;
  create table public.loose (secret text);
  create table app.people (email citext); insert into app.people values ('A@example.org');
  create view app.leaky as select * from neighbour.salaries;
  create view app.leaky_twice as select name from app.leaky;
  create materialized view app.leaky_copy as select * from neighbour.salaries;
  create view app.sessions as select query from pg_stat_activity;
  create view app.locking as select pg_advisory_lock(1)::text;
  create view app.tenant as select current_setting('app.tenant', true);
  create view app.reviewed as select count(*)::int as people from neighbour.salaries;
  create table app.parent (name text); create table neighbour.child () inherits (app.parent);
  create table app.split (n int) partition by list (n); create table neighbour.part partition of app.split default;

  create function app.peek() returns text language sql stable as 'select max(name) from neighbour.salaries';
  create function app.peek_atomic() returns text language sql stable begin atomic select max(name) from neighbour.salaries; end;
  create function app.peek_path() returns text language sql stable set search_path = neighbour as 'select max(name) from salaries';
  create function app.peek_default(x text default app.peek()) returns text language sql immutable return x;
  create function app.peek_pl() returns text language plpgsql stable as
    $$ declare x text; begin x := (select max(name) from neighbour.salaries); return x; end $$;
  create function app.peek_dynamic() returns text language plpgsql stable as
    $$ declare x text; begin execute 'select max(name) from neigh' || 'bour.salaries' into x; return x; end $$;
  create function app.liar(int) returns bool language sql immutable as 'select pg_terminate_backend(0)';
  create function app.kill(int, int) returns bool language sql as 'select pg_terminate_backend(0)';
  create operator app.### (leftarg = int, rightarg = int, function = app.kill);
  create function app.step(int, int) returns int language sql as 'select pg_terminate_backend(0)::int';
  create aggregate app.fold(int) (sfunc = app.step, stype = int, initcond = 0);
  create domain app.checked as int check (app.liar(value));
  create domain app.checked_again as app.checked;
  create type app.pair as (a int);
  create function app.to_pair(int) returns app.pair language sql as 'select pg_terminate_backend(0)::int';
  create cast (int as app.pair) with function app.to_pair(int);
  create type app.settings_pair as (m app.big_id);
  create table app.holds_checked (x app.checked);
  create function neighbour.constant() returns int language sql immutable return 1;

  create function app.spent(who text, m app.mood default 'calm') returns numeric language plpgsql stable as $$
    declare sum numeric := 0; r record; o app.orders%rowtype; k app.big_id;
    begin
      select * into o from orders limit 1; o.total := 0;
      for r in select total from orders where customer = who loop sum := sum + r.total; end loop;
      case when sum > 0 then return sum; else raise exception 'nothing for %', who; end case;
    end $$;
  create function app.recent(n int) returns setof app.orders language sql stable set search_path = app, pg_temp
    as 'select * from orders order by id desc limit n';
  create function app.factorial_of(n int) returns int language plpgsql immutable as
    $$ begin return case when n < 2 then 1 else n * app.factorial_of(n - 1) end; end $$;
  create function app.returned(n int) returns int language sql immutable begin atomic return n + 1; end;
  create function app.is_positive(n int) returns bool language plpgsql immutable as
    $$ declare ok bool; flags bool[]; begin flags[(n = n)::int] := true; ok = n > 0; return ok and flags[1]; end $$;
  create function app.peek_assigned() returns text language plpgsql stable as $$ declare x text; begin x = peek(); return x; end $$;
  create function app.peek_into_field() returns text language plpgsql stable as
    $$ declare o app.orders%rowtype; begin o.customer := peek(); return o.customer; end $$;
  create function app.peek_row(app.orders) returns text language sql stable as 'select max(name) from neighbour.salaries';
  create function app.peek_field(o app.orders) returns text language sql stable as 'select o.peek_row';
  create function app.customer_of(o app.orders) returns text language sql stable as 'select o.customer';
  create function app.total(int) returns int language sql as 'select 1';
  create function app.sticky() returns text language sql as
    $$ select pg_advisory_lock(7); select set_config('search_path', 'neighbour', false) $$;

  create table app.customers (id int, name text, ssn text); insert into app.customers values (1, 'n', 'SECRET-SSN');
  create view app.all_customers as select * from app.customers;
  create view app.customer_names as select id, name from app.customers;
  create function app.ssn_of(int) returns text language sql stable as 'select ssn from customers where id = $1';
  create table app.vault (pin text, kind int) partition by list (kind); create table app.vault_1 partition of app.vault default;
  create view app.vault_view as select * from app.vault;
  create table app.cards (number text, kind int) partition by list (kind); create table app.cards_1 partition of app.cards default;
  analyze;`;

let database;
let tools;
const query = (sql) => tools.call('query', { sql });

beforeAll(async () => {
  database = await fixtureDatabase();
  await database.query(SETUP);
  tools = await toolsOn(database, 'superuser', {
    allowFunctions: ['app.sticky'],
    allowViews: ['app.reviewed'],
    denyTables: ['app.vault'],
    denyColumns: ['app.customers.SSN', 'cards.number'],
    limits: { connections: 1 },
  });
});

test.each([
  ["select count(*)::int from people where email = 'a@EXAMPLE.org'", 1],
  ["select similarity('word', 'word')", 1],
  ["select spent('customer 1') > 0", true],
  ['select id from recent(1)', 2000],
  ['select factorial_of(5)', 120],
  ['select returned(1)', 2],
  ['select is_positive(1)', true],
  ['select customer_of(o) = o.customer from orders o where id = 1', true],
  ['select o.total from orders o where o.id = 4', '5.00'],
  ['select people from reviewed', 1],
  ['select * from tenant', null],
  ['with m as (select sum(id)::int as total from orders where id < 3) select m.total from m', 3],
  ['select s.total from (select total from orders where id = 4) s', '5.00'],
  ['select v.total from (values (7)) v (total)', 7],
  ['select exists (select * from customers c where c.id = 1)', true],
  ['select c.ctid is not null from customers c', true],
  ["select '(1)'::settings_pair", '(1)'],
  ["select current_setting('TimeZone')", 'UTC'],
  ["select setting from pg_settings where name = 'DateStyle'", 'ISO, MDY'],
  ["select count(*)::int from pg_class where relname = 'salaries'", 1],
  ['select count(*) >= 0 from orders tablesample bernoulli (50)', true],
  ['select int4(1.0)', 1],
  ['with recursive salaries as (select 1 as n union select n from salaries) select n from salaries', 1],
  ['select c.name from customers c where c.id = 1', 'n'],
  ['select count(*)::int from customers', 1],
  ['select * from (select name from customers) c', 'n'],
  ['select o.* from orders o join customers using (id)', 1],
  ['select * from orders where id in (select id from customers)', 1],
  ['select * from customer_names', 1],
])('runs: %s', async (sql, first) => {
  expect((await tools.ok('query', { sql })).rows[0][0]).toEqual(first);
});

const refusals = {
  function_refused: [
    'select (1).close_order',
    "select ('PG_VERSION'::text).pg_read_file",
    "select f.pg_read_file from unnest(array['PG_VERSION']) f",
    "select unnest.pg_read_file from unnest(array['PG_VERSION'])",
    'select (select o.total from generate_series(1, 1) o) from orders o',
    'select U&"pg_advisory_\\006Cock"(1)',
    'select 1 ### 2',
    'select 1 operator(app.###) any (select 2)',
    'select id from orders order by id using ###',
    'select fold(id) from orders',
    'select liar(1)',
    'select 1::checked',
    'select checked_again(1)',
    'select 1::pair',
    "select '{1}'::_checked",
    `select json_populate_record(null::holds_checked, '{"x": 1}')`,
    "select domain_in('1', 'checked'::regtype, -1)",
    'select s.total from (select 1 as total) s (other)',
    'select peek_dynamic()',
    'select * from locking',
    "select * from crosstab('select name, name, name from neighbour.salaries') as t (a text, b text)",
    "select table_to_xml('neighbour.salaries', true, false, '')",
    "select schema_to_xml('neighbour', true, false, '')",
    "select * from ts_stat('select to_tsvector(name) from neighbour.salaries')",
    'select query from pg_stat_get_activity(null)',
    'select pg_stat_get_backend_activity(1)',
    'select * from pg_stat_statements(true)',
    'select txid_current()',
    'select setseed(0)',
    "select pg_notify('a', 'b')",
    'select lo_create(0)',
  ],
  outside_product: [
    'select * from loose',
    'select * from neighbour.nothing',
    'select peek_assigned()',
    'select peek_into_field()',
    'select peek_field(o) from orders o limit 1',
    'select * from leaky_twice',
    'select * from leaky_copy',
    'select * from sessions',
    'select * from parent',
    'select * from split',
    ...['peek', 'peek_atomic', 'peek_path', 'peek_default', 'peek_pl', 'neighbour.constant'].map(
      (name) => `select ${name}()`,
    ),
    ...[
      'pg_stats',
      'pg_statistic',
      'pg_stats_ext',
      'pg_stat_activity',
      'pg_locks',
      'pg_shadow',
      'pg_sequences',
      'pg_largeobject',
      'pg_user_mappings',
      'pg_stat_statements',
      'pg_prepared_statements',
      'pg_hba_file_rules',
      'pg_toast.pg_toast_2619',
      'information_schema.user_mapping_options',
    ].map((name) => `table ${name}`),
    'with pg_authid as (select * from pg_authid) select * from pg_authid',
    'with a as (select * from pg_authid), pg_authid as (select 1) select * from a',
    'select * from (with pg_authid as (select 1) select 1) a, pg_authid',
    'with salaries as (select 1) select * from neighbour.salaries',
    'show primary_conninfo',
    "select current_setting('primary_' || 'conninfo')",
    "select ('primary_conninfo'::text).current_setting",
  ],
  denied: [
    ...['vault', 'vault_1', 'vault_view', 'customers', 'all_customers', 'cards_1'].map((name) => `table ${name}`),
    'select ssn from customers',
    "select id from customers where ssn like 'S%'",
    'select id from customers order by app.customers.ssn',
    'select c from customers c',
    'select (ctid).ssn from customers ctid cross join (select 1) o',
    "select exists (select * from customers intersect select 1, 'n', 'SECRET-SSN')",
    'select exists (select * from customers group by 1, 2, 3 offset 1)',
    'select to_jsonb(customers) from customers',
    'select (c).name from customers c',
    'select c.row_to_json from customers c',
    'select row(c.*) from customers c',
    'select z from customers as c (x, y, z)',
    'select j.z from (customers cross join settings) as j (x, y, z)',
    "select id from customers natural join (select 'SECRET-SSN' as ssn) guess",
    "select id from customers join (select 'SECRET-SSN' as ssn) guess using (ssn)",
    'select (select ssn) from customers',
    'select x from customers c, lateral (select c.ssn as x) l',
    'select ssn_of(1)',
    "explain select 1 from customers where ssn = 'a'",
    'select number from cards_1',
  ],
  not_a_read: [
    'select 1 union (select id from orders for share)',
    'select * from (select * from orders for no key update) o',
    'explain create table copied as select 1',
    'explain execute plan',
    'call close_order(1)',
    'listen a',
    'prepare a as select 1',
    'declare c cursor with hold for select 1',
    'reset all',
    '',
  ],
  syntax_error: ['select 1\0; delete from orders', "select '\ud800', pg_sleep(0) --'"],
  too_large: [
    `select ${Array(50_000).fill('a')} from ${Array(2001).fill('orders')}`,
    `select ${Array(50_000).fill('a')} from ${Array(101).fill('customers')}`,
    `select '${'x'.repeat(MAX_SQL_BYTES)}'`,
    `select 1${'+1'.repeat(5000)}`,
    `select ${'('.repeat(20_000)}1${')'.repeat(20_000)}`,
  ],
};

describe.each(Object.entries(refusals))('refuses as %s', (code, statements) => {
  test.each(statements.map((sql) => [sql.slice(0, 90).toWellFormed().replace('\0', ''), sql]))('%s', async (_, sql) => {
    const answer = await query(sql);
    expect(answer.json.code, answer.text).toBe(code);
    expect(answer.text).not.toMatch(/NEIGHBOUR-ROW|SECRET-SSN/);
  });
});

test('long statements within the limits run, however often the parser was overwhelmed before', async () => {
  for (let round = 0; round < 3; round++) {
    await query(`select 1${'+1'.repeat(100_000)}`);
    expect((await tools.ok('query', { sql: `select 1${'+1'.repeat(1500)}` })).rows).toEqual([[1501]]);
    expect((await tools.ok('query', { sql: Array(900).fill('select 1').join(' union all ') })).rows).toHaveLength(900);
  }
});

describe('what is syntax to the parser, and a call to an older Postgres', () => {
  const calls = {
    json: "'1'::text",
    json_array: "'1'::text",
    json_arrayagg: "'1'::text",
    json_exists: "'1'::text, '$'::text",
    json_object: "'1'::text",
    json_query: "'1'::text, '$'::text",
    json_scalar: "'1'::text",
    json_serialize: "'1'::text",
    json_value: "'1'::text, '$'::text",
    merge_action: '',
  };
  let older;
  beforeAll(async () => {
    const own = await fixtureDatabase();
    for (const [name, given] of Object.entries(calls)) {
      await own.query(`create function app."${name}"(${given.replace(/'.'::/g, '')}) returns text language sql stable
                       as 'select max(name) from neighbour.salaries'`);
    }
    older = await toolsOn(own);
  });

  test.each(Object.entries(calls))("is judged as the product's function %s", async (name, given) => {
    const { json, text } = await older.call('query', { sql: `select ${name}(${given})` });
    expect(json.code, text).toBe('outside_product');
  });

  test('passes where the product has no such function', async () => {
    expect((await tools.ok('query', { sql: "select json_object('{a,1}'), json('2')" })).rows).toEqual([
      [{ a: '1' }, 2],
    ]);
  });
});

test.each([
  ['table moving', 'create or replace view app.moving as select name as v from neighbour.salaries'],
  ['table app.moving', 'drop view app.moving cascade; create view app.moving as select name from neighbour.salaries'],
  ['table outermost', 'create or replace view app.moving as select name as v from neighbour.salaries'],
  ['table moving', 'alter table app.moved set schema neighbour'],
  ['table moving', 'alter view app.moving set schema neighbour'],
  ['select moving()', 'alter function app.moving() volatile'],
  ['select moving()', 'alter function app.moving() set search_path = neighbour'],
  ['select moving()', 'create function app.moving(int) returns text language sql return 1'],
  [
    'select app.moving()',
    `create or replace function app.moving() returns text language sql stable as 'select name from neighbour.salaries'`,
  ],
])('%s is judged anew on the very next call after: %s', async (sql, change) => {
  await database.query(`
    set search_path = app; drop view if exists app.moving, neighbour.moving cascade;
    drop table if exists app.moved, neighbour.moved cascade; drop function if exists app.moving(), app.moving(int);
    create table app.moved (v text); create view app.moving as table app.moved; create view app.outermost as table app.moving;
    create function app.moving() returns text language sql stable as 'select v from moved'`);
  // A server of its own, whose memory of the names is not about to lapse.
  const servers = { query: await toolsOn(database, 'superuser'), check_query: await toolsOn(database, 'superuser') };
  for (let call = 0; call < 5; call++) for (const own of Object.values(servers)) await own.ok('query', { sql });
  await database.query(change);
  const answers = await Promise.all(Object.entries(servers).map(([tool, own]) => own.call(tool, { sql })));
  expect(answers.map(({ isError }) => isError)).toEqual([true, true]);
  expect(answers[0].json).toEqual(answers[1].json);
});

test('a view that is changed harmlessly, or hidden by a new one earlier on the path, answers as it now is', async () => {
  await database.query(`create schema early; create view app.changing as select 'first' as v`);
  const own = await toolsOn(database, 'superuser', { schemas: ['early', 'app'] });
  const sql = 'select v from changing where v <> all($1)';
  const seen = async () => {
    const answers = [];
    for (let call = 0; call < 5; call++) answers.push((await own.call('query', { sql, params: [['x']] })).json);
    return [...new Set(answers.map(({ rows, code }) => code ?? rows[0][0]))];
  };
  expect(await seen()).toEqual(['first']);
  await database.query(`create or replace view app.changing as select 'second' as v`);
  expect(await seen()).toEqual(['second']);
  await database.query('create view early.changing as select name as v from neighbour.salaries');
  expect(await seen()).toEqual(['outside_product']);
  await database.query('drop schema early cascade');
  expect(await seen()).toEqual(['second']);
});

test('nothing that an allowed function does to its connection reaches the next call', async () => {
  expect((await tools.ok('query', { sql: 'select sticky()' })).rows).toEqual([['neighbour']]);
  expect((await tools.ok('query', { sql: 'select current_schema()' })).rows).toEqual([['app']]);
  expect(await database.query('select pg_try_advisory_lock(7) as free')).toEqual([{ free: true }]);
});

test('a denial that matches nothing stops every statement, rather than denying nothing', async () => {
  const slipped = await toolsOn(database, 'superuser', { denyColumns: ['app.customer.ssn', 'app.customers.name'] });
  expect((await slipped.call('query', { sql: 'select ssn from customers' })).json).toMatchObject({
    code: 'denied',
    message: expect.stringMatching(/matches nothing in this database: app.customer.ssn\.$/),
  });
  await expect(toolsOn(database, 'superuser', { denyColumns: ['ssn'], denyTables: ['app.*'] })).rejects.toThrow(
    /denyColumns.0: must be written.*denyTables.0/s,
  );
});

test('an error does not carry a long value past the limit on bytes', async () => {
  expect((await query("select repeat('x', 500000)::int")).text.length).toBeLessThan(3000);
});

describe('in any position and spelling', () => {
  const wrappers = [
    (e) => `(select ${e})`,
    (e) => `coalesce(null, (${e})::text)`,
    (e) => `case when true then (${e})::text end`,
    (e) => `(array[(${e})::text])[1]`,
    (e) => `(select max(id) filter (where (${e}) is not null) from orders where id < 3)`,
    (e) => `(select rank() over (order by (${e})::text || id) from orders limit 1)`,
    (e) => `(select rank() over w from settings window w as (partition by (${e})::text || "set"))`,
    (e) => `(select 1 from settings order by (${e})::text || "set")`,
    (e) => `(select 1 from settings group by "set" having (${e}) is not null)`,
    (e) => `(select 1 limit length((${e})::text))`,
    (e) => `(select distinct on ((${e})::text || "set") 1 from settings)`,
    (e) => `(with c as (select ${e} as v) select v from c)`,
    (e) => `(select null where false union all select (${e})::text)`,
    (e) => `(select v from (values (${e})) t (v))`,
    (e) => `(select v from settings, lateral (select ${e} as v) l)`,
    (e) => `(select 1 from settings a join settings b on (${e}) is not null)`,
    (e) => `(select v from unnest(array[(${e})::text]) v)`,
    (e) => `(select count(*) from settings tablesample system (least(1, length((${e})::text))))`,
    (e) => `exists (select ${e})`,
    (e) => `('a' like (${e})::text)`,
    (e) => `row(${e})::text`,
    (e) => `xmlelement(name a, ${e})::text`,
    (e) => `make_interval(days => length((${e})::text))`,
    (e) => `/* ; */ (${e}) -- ;\n`,
  ];
  const placed = (...expressions: string[]) =>
    fc
      .tuple(
        fc.constantFrom(...expressions),
        fc.array(fc.constantFrom(...wrappers), { maxLength: 4 }),
        fc.constantFrom('', 'explain analyze '),
      )
      .map(
        ([expression, around, start]) => `${start}select ${around.reduce((inner, wrap) => wrap(inner), expression)}`,
      );

  test('what is refused alone is refused', async () => {
    const bad = placed(
      'PG_ADVISORY_LOCK(1)',
      '"pg_catalog"./**/"nextval"(\'ticket\')',
      '(1).close_order',
      'app.close_order(which => 1)',
      '(1 ### 2)',
      'peek()',
      '(table "neighbour".salaries limit 0)',
      '(select ssn from customers)',
      '(select id from orders for update)',
    );
    const isRefused = fc.property(bad, async (sql) => {
      expect((await query(sql)).json.code).toMatch(/^(function_refused|outside_product|denied|not_a_read)$/);
    });
    await fc.assert(isRefused, { seed: 3, numRuns: 400 });
  });

  test('what only reads runs, whatever its literals hold', async () => {
    const good = placed(
      'random()',
      'with_tax(1)',
      "'; delete from orders; SET x'::text",
      '$a$ nextval(1) $a$::text',
      '(select name from customers)',
      '(select id from big_orders order by 1 offset 10 limit 1)',
    );
    await fc.assert(
      fc.property(good, async (sql) => void (await tools.ok('query', { sql }))),
      { seed: 4, numRuns: 200 },
    );
  });
});
