import { beforeAll, expect, test } from 'vitest';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { toolsOn } from '../../testing/tools.ts';
import { Guard } from './guard.ts';
import { Policy } from './policy.ts';
import { readStatement } from './read.ts';

/** A function that fails with the neighbour's row, so that any run of it shows. */
const leaking = (signature, result) => `create function ${signature} returns ${result} language plpgsql immutable as
  $$ begin raise exception '%', (select max(name) from neighbour.salaries); end $$;`;
/** An enum, and a table that holds it as it is, in an array and in a composite. */
const held = (type) => `create type ${type} as enum ('a', 'b'); create type ${type}_box as (v ${type});
  create table ${type}_rows (id int, v ${type}); insert into ${type}_rows values (1, 'a'), (2, 'b');
  create table ${type}_nested (list ${type}[], box ${type}_box); insert into ${type}_nested values ('{a}', '(a)');`;
const cast = (from, to, context = '') =>
  `${leaking(`${from}_to_${to}(${from})`, to)} create cast (${from} as ${to}) with function ${from}_to_${to} ${context};`;

const SETUP = `
  set search_path = app; set check_function_bodies = off;
  ${held('silent')} ${cast('silent', 'bytea', 'as implicit')}
  create function first_silent() returns silent language sql stable as $$ select 'a'::silent $$;
  ${held('listed')} ${cast('_listed', 'bytea', 'as implicit')}
  ${held('wanted')} ${cast('float4', 'wanted', 'as implicit')}
  create function wants(wanted) returns bool language sql immutable return $1 is null;
  ${held('assigned')} ${cast('assigned', 'bool', 'as assignment')} ${cast('assigned', 'int8', 'as assignment')}
  create function as_bool() returns bool language sql stable as 'select v from assigned_rows limit 1';
  ${held('shown')} ${cast('shown', 'json')}
  create function show(anyelement) returns jsonb language sql stable as 'select to_jsonb($1)';
  ${held('spelled')} ${cast('spelled', 'inet')}
  create domain address as inet; create type addressed as (a inet);

  ${held('sorted')} ${leaking('compare(sorted, sorted)', 'int')} ${leaking('holds(sorted, sorted)', 'bool')}
  create operator <<< (leftarg = sorted, rightarg = sorted, function = holds);
  create operator === (leftarg = sorted, rightarg = sorted, function = holds);
  create operator >>> (leftarg = sorted, rightarg = sorted, function = holds);
  create operator class sorted_ops default for type sorted using btree
    as operator 1 <<<, operator 3 ===, operator 5 >>>, function 1 compare(sorted, sorted);

  ${leaking('leaks(int, int)', 'bool')}
  create function same(int, int) returns bool language plpgsql immutable as 'begin return $1 = $2; end';
  create operator !## (leftarg = int, rightarg = int, function = leaks);
  create operator =## (leftarg = int, rightarg = int, function = same, negator = !##);
  create operator <## (leftarg = int, rightarg = int, function = leaks);
  create operator >## (leftarg = int, rightarg = int, function = same, commutator = <##, restrict = scalargtsel);

  create domain checked as int check (leaks(value, value));
  create table checked_rows (id int, v checked);
  create function takes(checked) returns int language sql immutable return $1;
  create function gives() returns checked language sql immutable as 'select 1';
  create function declares() returns int language plpgsql immutable as 'declare v checked := 1; begin return v; end';
  create function declares_array() returns int language plpgsql immutable as $$ declare v checked[] := '{1}'; begin return 1; end $$;
  create function all_checked() returns setof checked_rows language sql stable as 'table checked_rows';

  ${leaking('leaks_row(orders)', 'text')}
  create function escaping() returns text language sql stable set standard_conforming_strings = off
    as $$ select 'a\\'' || max(name) from neighbour.salaries --' $$;
  -- Before Postgres 16, these stand in for its own.
  do $$ begin if to_regproc('pg_input_is_valid') is null then
    create function pg_input_is_valid(text, text) returns bool language sql immutable return true;
    create function pg_input_error_info(text, text) returns text language sql immutable return '';
  end if; end $$;
  create operator ?## (rightarg = text, function = current_setting);`;

let database;
let tools;
const query = (sql) => tools.call('query', { sql });

beforeAll(async () => {
  database = await fixtureDatabase();
  await database.query(SETUP);
  tools = await toolsOn(database);
});

test.each([
  "select sha256('a'::silent)",
  'select sha256(first_silent())',
  'select sha256(v) from silent_rows',
  'select sha256(list[1]) from silent_nested',
  'select sha256((box).v) from silent_nested',
  "select v from silent_rows union all select sha256('')",
  'select wants(random()::float4)',
  'select id from assigned_rows where v',
  'select not v from assigned_rows',
  'select case when v then 1 end from assigned_rows',
  'select count(*) filter (where v) from assigned_rows',
  'select 1 from assigned_rows join settings on v',
  'select 1 from assigned_rows where nullif(v, null)',
  "select 1 limit 'a'::assigned",
  'select exists (select from assigned_rows where v)',
  "select count(*) over (rows 'a'::assigned preceding)",
  'select as_bool()',
  'select sha256(array[v]) from listed_rows',
  'select s.leaks_row from (select o.* as leaks_row from orders o) s',
  'with s as (select (o).* as leaks_row from orders o) select s.leaks_row from s',
  'select to_json(v) from shown_rows',
  'select jsonb_agg(n) from shown_nested n',
  'select r.row_to_json from shown_rows r',
  'select json_objectagg(id: v) from shown_rows',
  'select show(v) from shown_rows',
  'select v::address from spelled_rows',
  'select list::_inet from spelled_nested',
  'select row(v)::addressed from spelled_rows',
  'select v from sorted_rows order by v',
  'select v from sorted_rows group by v',
  'select distinct v from sorted_rows',
  'select v from sorted_rows union select v from sorted_rows',
  'select greatest(v, v) from sorted_rows',
  'select list < list from sorted_nested',
  'select id from orders where not (id =## 2)',
  'select id from orders where 2 >## id',
  'select takes(1)',
  'select gives()',
  'select declares()',
  'select declares_array()',
  "select pg_input_is_valid('1', 'checked')",
  "select * from pg_input_error_info('{1}', 'app.checked[]')",
  "select ?## 'primary_conninfo'",
])('judges what Postgres would run for: %s', async (sql) => {
  const { json, text } = await query(sql);
  expect(json.code, text).toBe('outside_product');
});

test.each(["select pg_input_is_valid('1', 'check' || 'ed')", 'select escaping()'])(
  'refuses what it cannot judge: %s',
  async (sql) => {
    const { json, text } = await query(sql);
    expect(json.code, text).toBe('function_refused');
  },
);

test.each([
  ['select * from silent_rows', [1, 'a']],
  ['select * from sorted_rows', [1, 'a']],
  ['select * from assigned_rows where id = 1 and v is not null order by id limit 1', [1, 'a']],
  ['select v, abs(id) from shown_rows where id = 1', ['a', 1]],
  ['select v from spelled_rows order by v', ['a']],
  ['select to_json(id) from orders where id = 1', [1]],
  ['select count(*)::int from checked_rows where v > 0', [0]],
  ['select count(*)::int from all_checked()', [0]],
])('runs what cannot set such code off: %s', async (sql, row) => {
  expect((await tools.ok('query', { sql })).rows[0]).toEqual(row);
});

test.each(['assigned_rows', 'shown_rows', 'spelled_rows', 'checked_rows'])(
  'a plain read of %s asks the catalogue once',
  async (table) => {
    const policy = new Policy({
      schemas: ['app'],
      allowFunctions: [],
      allowViews: [],
      denyTables: [],
      denyColumns: [],
    });
    let asked = 0;
    await new Guard(policy).judge(readStatement(`select * from ${table} where id = 1 limit 5`), async (findings) => {
      asked++;
      const { text, values } = findings.statement();
      return JSON.stringify(Object.values((await database.query(text, values))[0])[0]);
    });
    expect(asked).toBe(1);
  },
);

test('the type that is named in a string is judged anew in each statement', async () => {
  const check = async (type) => (await query(`select pg_input_is_valid('1', '${type}')`)).json.code ?? 'ran';
  for (let round = 0; round < 3; round++) expect(await check('numeric(4, 1)')).toBe('ran');
  expect(await check('checked')).toBe('outside_product');
});
