import { beforeAll, describe, expect, test } from 'vitest';
import { argumentsFor } from '../../parity/isolation/tool-arguments.ts';
import { product, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { roles, toolsOn } from '../../testing/tools.ts';
import { groups } from './groups.ts';

const NAMES = {
  targets: 'list_targets whoami database_overview',
  schema: `list_schemas list_tables describe_table search_objects list_views list_indexes list_constraints
    list_relationships list_functions list_triggers list_sequences list_types list_partitions list_extensions
    get_definition list_migrations compare_schemas schema_diagram`,
  security: 'list_roles list_privileges list_policies',
  query: 'query check_query explain_query sample_rows count_rows column_stats',
  saved: 'list_saved_queries get_saved_query run_saved_query save_query delete_saved_query',
  activity: 'list_sessions connection_summary list_locks maintenance_progress',
  diagnostics: `top_queries table_stats index_problems suggest_indexes storage_sizes estimate_bloat vacuum_status
    cache_stats io_stats replication_status list_settings health_check lint_schema`,
  admin: 'cancel_query terminate_session vacuum_table reindex reset_stats',
};
const words = (text) => text.split(/\s+/).sort();
const all = words(Object.values(NAMES).join(' '));
const admin = words(NAMES.admin);
const writers = [...admin, 'save_query', 'delete_saved_query'];
const readers = all.filter((name) => !writers.includes(name));
const withoutProduct = ['list_targets', 'whoami'];

const ENGLISH = { product: 'product', instance: 'instance' };
const PORTUGUESE = { product: 'produto', instance: 'instancia' };
/** Required arguments that must name something real. The search matches the neighbour's table too. */
const REAL = { table: 'orders', name: 'orders', pattern: 's', search: 's', query: 's' };

let database;
beforeAll(async () => {
  database = await fixtureDatabase();
  // Gives the neighbour something for each kind of listing to find.
  await database.query(`
    create extension pg_stat_statements;
    alter table neighbour.salaries add id serial primary key, add boss int references neighbour.salaries, enable row level security;
    create index on neighbour.salaries (name); create index on neighbour.salaries (name);
    create policy salaries_own on neighbour.salaries using (true);
    create view neighbour.salaries_view as table neighbour.salaries;
    create type neighbour.salaries_band as enum ('low');
    create function neighbour.salaries_touch() returns trigger language plpgsql as 'begin return new; end';
    create trigger salaries_touch before update on neighbour.salaries for each row execute function neighbour.salaries_touch();
    create table neighbour.salaries_log (n int) partition by list (n);
    create table neighbour.salaries_log_1 partition of neighbour.salaries_log default;
    analyze`);
  await (await database.connect()).query('begin; select * from neighbour.salaries');
});

function minimal(tools, name, names, target) {
  const tool = tools.find((listed) => listed.name === name);
  if (!tool) throw new Error(`${name} is not listed.`);
  const args = argumentsFor(tool, names, () => ({ product: target, instance: 'prod' }));
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [key, REAL[key] ?? value]));
}

test('each group has exactly its tools', () => {
  expect(all).toHaveLength(57);
  const offered = Object.entries(groups).map(([group, tools]) => [group, tools.map(({ name }) => name).sort()]);
  expect(offered).toEqual(Object.entries(NAMES).map(([group, names]) => [group, words(names)]));
});

describe.each([ENGLISH, PORTUGUESE])('with the arguments $product and $instance', (names) => {
  let client;
  let tools;
  beforeAll(async () => {
    const products = { shop: product(database.url), outlet: product(database.url, ['neighbour']) };
    const server = await workspace({ products, argumentNames: names }).serve();
    client = await server.connect('--grant', 'shop/*', '--scope', 'admin');
    ({ tools } = await client.listTools());
  });

  test('the list has every tool once, in under 40 KB', () => {
    expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThan(40_000);
    expect(tools.map(({ name }) => name).sort()).toEqual(all);
  });

  test('hints and scope follow from what a tool changes', () => {
    for (const { name, annotations, _meta, description, inputSchema } of tools) {
      const hints = writers.includes(name) ? { readOnlyHint: false, destructiveHint: true } : { readOnlyHint: true };
      expect(annotations, name).toEqual(hints);
      expect(_meta?.['cutover/scope'], name).toBe(admin.includes(name) ? 'admin' : undefined);
      expect(description, name).toMatch(/\w.*\.$/);
      expect(inputSchema.required?.includes(names.product) ?? false, name).toBe(!withoutProduct.includes(name));
    }
  });

  test.each(all.filter((name) => !withoutProduct.includes(name)))('%s refuses an ungranted product', async (name) => {
    expect((await client.call(name, minimal(tools, name, names, 'outlet'))).json.code).toBe('unknown_target');
  });

  test.each(all)('%s refuses an unknown argument', async (name) => {
    const { json } = await client.call(name, { ...minimal(tools, name, names, 'shop'), surplus: 1 });
    expect(json).toMatchObject({ code: 'invalid_arguments', message: expect.stringContaining('surplus') });
  });
});

describe.each(roles)('as a %s role', (role) => {
  let shop;
  let tools;
  beforeAll(async () => {
    shop = await toolsOn(database, role);
    ({ tools } = await shop.client.listTools());
    await shop.ok('save_query', { name: 'orders', sql: 'select count(*) from orders' });
  });

  test.each(readers)('%s answers the fewest arguments, and shows nothing of the neighbour', async (name) => {
    const { isError, text } = await shop.client.call(name, minimal(tools, name, ENGLISH, 'shop'));
    expect(isError, text).toBe(false);
    expect(text).not.toMatch(/neighbour|salaries/i);
  });
});
