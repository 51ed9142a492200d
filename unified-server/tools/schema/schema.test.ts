import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { product } from '../../../testing/cutover.ts';
import { createDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';
import { schema } from './index.ts';

const fixture = readFileSync(new URL('fixture.sql', import.meta.url), 'utf8');
const schemas = ['app', 'archive'];
const listings = schema.map(({ name }) => name).filter((name) => /^(list|search|schema)_/.test(name));
const named = (rows, name) => rows.find((row) => row.name === name);

let database;
beforeAll(async () => {
  database = await createDatabase(fixture);
});

describe.each(roles)('as the %s role', (role) => {
  let shop;
  let strict;
  let copy;
  beforeAll(async () => {
    copy = await createDatabase(fixture);
    shop = await toolsOn(database, role, { schemas }, { copy: product(copy.url, schemas) });
    strict = await toolsOn(database, role, { denyTables: ['vault'], denyColumns: ['people.badge', 'events.day'] });
  });

  test('a partitioned table is listed once, with the rows of its partitions summed', async () => {
    const tables = await shop.rows('list_tables');
    expect(tables.filter(({ name }) => name.startsWith('events'))).toMatchObject([
      { estimated_rows: '30', partitions: 2 },
    ]);
    expect(named(tables, 'totals').kind).toBe('materialized view');
    expect(await shop.rows('list_schemas')).toMatchObject([
      { tables: tables.length - 1 },
      { schema: 'archive', tables: 1 },
    ]);
    expect(await shop.ok('list_tables', { limit: 2, offset: 1 })).toMatchObject({ truncated: true, nextOffset: 3 });
  });

  test('describe_table gives columns, keys, indexes and triggers', async () => {
    const table = await shop.ok('describe_table', { table: 'Order Items' });
    expect(table).toMatchObject({ schema: 'app', row_security: 'enabled', referenced_by: ['"Order Items"'] });
    expect(named(table.columns, 'code')).toEqual({ name: 'code', type: 'bigint', nullable: false, identity: 'always' });
    expect(named(table.columns, 'twice').generated).toBe('(o_number * 2)');
    expect(named(table.constraints, 'positive').definition).toContain('NOT VALID');
    expect(table.triggers).toEqual([expect.stringContaining('-- disabled')]);
    expect(await shop.ok('describe_table', { table: 'app.events' })).toMatchObject({
      partition_key: 'RANGE (day)',
      estimated_rows: '30',
    });
  });

  test('a two-column foreign key gives two pairs, in order', async () => {
    const keys = await shop.rows('list_relationships', { table: 'orders' });
    expect(keys).toMatchObject([
      { columns: ['o_number', 'o_region'], to_columns: ['number', 'region'], on_delete: 'cascade' },
      { columns: ['account'], to_schema: 'neighbour', to_table: 'accounts', to_columns: ['id'] },
    ]);
  });

  test('a foreign key to a partitioned table is one key', async () => {
    for (const tool of ['list_relationships', 'list_constraints'])
      expect(await shop.rows(tool, { table: 'remarks' })).toHaveLength(1);
  });

  test('an index name in two schemas is two indexes, and a partitioned index is one', async () => {
    const indexes = await shop.rows('list_indexes');
    expect(indexes.filter(({ name }) => name === 'by_code').map(({ table }) => table)).toEqual(['Order Items', 'old']);
    expect(indexes.filter(({ table }) => table.startsWith('events'))).toMatchObject([{ bytes: '32768' }]);
    expect((await shop.ok('get_definition', { name: 'by_code' })).definitions).toHaveLength(2);
    expect((await shop.ok('get_definition', { name: 'archive.by_code' })).definitions).toMatchObject([
      { table: 'old' },
    ]);
  });

  test('views, functions, triggers, types, partitions and extensions are listed', async () => {
    expect(await shop.rows('list_views')).toMatchObject([{ reads: ['orders'] }, { name: 'totals', populated: false }]);
    expect((await shop.rows('list_functions')).map(({ name }) => name)).toEqual(['clean', 'clean', 'total', 'touch']);
    expect(await shop.rows('list_triggers')).toMatchObject([{ name: 'touched', function: 'touch', state: 'disabled' }]);
    const types = await shop.rows('list_types');
    expect(types.map(({ kind }) => kind)).toEqual(['enum', 'composite', 'domain', 'range']);
    expect(types[0].definition).toBe("ENUM ('sad', 'it''s ok')");
    expect(await shop.rows('list_partitions', { table: 'events' })).toMatchObject([
      { name: 'events_a', bound: 'FOR VALUES FROM (0) TO (77001)', estimated_rows: '10' },
      { name: 'events_b' },
      { name: 'events_b0', parent: 'events_b', key: 'HASH (day)' },
    ]);
    expect(await shop.rows('list_extensions')).toMatchObject([{ name: 'citext', schema: null }, { name: 'plpgsql' }]);
    expect(named(await shop.rows('list_extensions', { available: true }), 'hstore').version).toBeNull();
  });

  test('a sequence shows how much of it is used', async () => {
    const sequence = named(await shop.rows('list_sequences'), 'people_id_seq');
    expect(sequence).toMatchObject({ fills: ['people.id'], last_value: '1073741824', percent_used: 50 });
    expect((await shop.ok('list_sequences')).note).toBeUndefined();
  });

  test('search_objects treats text as text, and looks in comments', async () => {
    const names = async (args) => (await shop.rows('search_objects', args)).map(({ name }) => name);
    expect(await names({ text: '%' })).toEqual(['50%_off']);
    expect(await names({ text: "'S IN A" })).toEqual(['Order Items']);
    for (const text of ['.*', '\\', 'o_ders']) expect(await names({ text })).toEqual([]);
    expect(await names({ text: 'orders', kind: 'table' })).toEqual(['orders', 'rush_orders']);
  });

  test("a function's body comes back unchanged, for each overload", async () => {
    const { definitions } = await shop.ok('get_definition', { name: 'clean' });
    expect(definitions).toHaveLength(2);
    expect(definitions[1].definition).toContain(String.raw` select regexp_replace(t, '\s+\\', E'\n') `);
  });

  test('definitions run, and make the same schema again', async () => {
    const names = `mood price pair span tickets clean touch total orders rush_orders open_orders totals
      events events_a events_b events_b0 remarks vault people`.split(/\s+/);
    const script = async (target) => {
      const statements: string[] = [];
      for (const name of [...names, '"Order Items"']) {
        const { definitions } = await shop.ok('get_definition', { name, product: target });
        statements.push(...definitions.map(({ definition }) => definition));
      }
      return statements.join('\n');
    };
    const original = await script('shop');
    await copy.query(`drop schema app cascade; create schema app; ${original}`);
    expect(await script('copy')).toBe(original);
    expect((await shop.ok('compare_schemas', { otherProduct: 'copy' })).differences).toEqual([]);
    expect((await shop.ok('get_definition', { name: 'touched' })).definitions[0].definition).toContain('app.touch()');
  });

  test('compare_schemas names each change, and a missing table once', async () => {
    await copy.query(`
      alter table app.people alter badge type bigint; drop table archive.old; alter type app.mood add value 'glad';
      create index extra on app.people (badge);
      create or replace function app.clean(n int) returns int language sql immutable as 'select -n'`);
    const { differences } = await shop.ok('compare_schemas', { otherProduct: 'copy' });
    expect(differences.map(({ change, kind, name }) => `${change} ${kind} ${name}`)).toEqual([
      'differs function clean(integer)',
      'differs type mood',
      'differs column badge',
      'only_there index extra',
      'only_here table old',
    ]);
  });

  test('two schemas of one product compare without their names', async () => {
    const content = `create type e as enum ('a'); create table t (id serial primary key, v e, up int references t);
      create index on t (v); create view w as select id from t;
      create function f(e) returns int language sql as 'select 1';`;
    await copy.query(`drop schema app, archive cascade; create schema app; create schema archive;
      set search_path = app; ${content} set search_path = archive; ${content} alter table t add extra int`);
    const args = { product: 'copy', schema: 'app', otherProduct: 'copy', otherSchema: 'archive' };
    expect((await shop.ok('compare_schemas', args)).differences).toEqual([
      { change: 'only_there', kind: 'column', table: 't', name: 'extra', there: 'integer' },
    ]);
  });

  test('a target that is not granted cannot be compared with', async () => {
    const narrow = await shop.server.connect('--name', 'narrow', '--grant', 'shop/*');
    const answer = await narrow.call('compare_schemas', { product: 'shop', otherProduct: 'copy' });
    expect(answer.json.code).toBe('unknown_target');
  });

  test('the diagram draws chosen tables and their keys, and says when it is not whole', async () => {
    const { mermaid, truncated } = await shop.ok('schema_diagram', { tables: ['orders'] });
    expect(mermaid).toContain('    int4 number PK\n');
    expect(mermaid).toContain('"app.orders" ||--o{ "app.Order Items" : "o_number, o_region"');
    expect(mermaid).toContain('"neighbour.accounts" |o--o{ "app.orders" : "account"');
    expect(truncated).toBe(false);
    expect((await shop.ok('schema_diagram', { limit: 1 })).truncated).toBe(true);
  });

  test("nothing of a neighbour's shows but what the product's own key names", async () => {
    for (const tool of listings)
      expect((await shop.call(tool)).text).not.toMatch(/neighbour_secret|watchers|accounts_pkey/);
    expect((await shop.ok('describe_table', { table: 'people' })).referenced_by).toBeUndefined();
    for (const [tool, args] of [
      ['describe_table', { table: 'neighbour.accounts' }],
      ['get_definition', { name: 'neighbour.accounts' }],
      ['list_tables', { schema: 'neighbour' }],
      ['schema_diagram', { tables: ['neighbour.accounts'] }],
      ['compare_schemas', { otherProduct: 'shop', schema: 'app', otherSchema: 'neighbour' }],
    ])
      expect((await shop.call(tool, args)).json.code).toBe('not_found');
  });

  test('no denied table shows, nor any value of a denied column', async () => {
    const answers = [
      ...(await Promise.all(listings.map((tool) => strict.ok(tool)))),
      await strict.ok('get_definition', { name: 'events_a' }),
      await strict.ok('get_definition', { name: 'people' }),
      await strict.ok('describe_table', { table: 'events_a' }),
    ];
    expect(JSON.stringify(answers)).not.toMatch(/app\.vault|vault_(id|pkey|fkey)|424242|515151|77001/);
    const denied = async (table) =>
      (await strict.ok('describe_table', { table })).columns.filter(({ denied }) => denied);
    expect(await denied('people')).toMatchObject([{ name: 'badge' }]);
    expect(await denied('events_b0')).toMatchObject([{ name: 'day' }]);
    expect(named(await strict.rows('list_sequences'), 'people_id_seq').hidden).not.toBe('denied');
    expect((await strict.ok('compare_schemas', { otherProduct: 'shop' })).total).toBe(0);
  });

  test('with no migrations table there is a note', async () => {
    expect(await shop.ok('list_migrations')).toEqual({ histories: [], note: expect.stringContaining('Flyway') });
  });
});
