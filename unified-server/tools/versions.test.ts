// What only some versions of Postgres have. `npm run test:matrix` runs each test where it applies.
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { product } from '../../testing/cutover.ts';
import { createDatabase, queryOnce } from '../../testing/postgres.ts';
import { sharedServers } from '../../testing/shared-servers.ts';
import { toolsOn } from '../../testing/tools.ts';

const { postgresUrl } = sharedServers();
const [server] = await queryOnce(
  postgresUrl,
  `select current_setting('server_version_num')::int / 10000 as major,
  exists (select from pg_collation where collprovider = 'i' and collname <> 'unicode') as icu`,
);

test.for([
  [15, `locale_provider icu icu_locale 'de'`, 'de'],
  [17, `locale_provider builtin builtin_locale 'C.UTF-8'`, 'C.UTF-8'],
] as const)('from %i, the overview gives the collation of %s', async ([since, options, collation], { skip }) => {
  skip(server!.major < since || (options.includes('icu') && !server!.icu));
  const plain = await createDatabase();
  const name = `${plain.name}_sorted`;
  await plain.query(`create database ${name} template template0 lc_collate 'C' ${options}`);
  onCleanup(() => queryOnce(postgresUrl, `drop database ${name} with (force)`));
  const shop = await toolsOn({ ...plain, url: new URL(name, plain.url).href }, 'superuser', { schemas: ['public'] });
  expect((await shop.ok('database_overview')).collation).toBe(collation);
});

describe.runIf(server!.major >= 18)('from 18', () => {
  let shop;
  let copy;
  beforeAll(async () => {
    const database = await createDatabase(`
      create schema app;
      create table app.people (id int primary key, mail text, age int constraint adult check (age > 17) not enforced);
      insert into app.people values (1, null, 3);
      alter table app.people add constraint has_mail not null mail not valid;
      create table app.visits (id int primary key, person int constraint by_whom references app.people not enforced);
      create table app.days (day int primary key, note text) partition by list (day);
      create table app.first partition of app.days for values in (1);
      alter table app.first add constraint has_note not null note not valid;

      create table app.rooms (id int4range, during daterange, primary key (id, during without overlaps));
      create table app.rates (
        room int4range, during daterange, primary key (room, during without overlaps),
        foreign key (room, period during) references app.rooms (id, period during))`);
    copy = await createDatabase('create schema app');
    shop = await toolsOn(database, 'superuser', {}, { copy: product(copy.url) });
  });

  test('a constraint that is not enforced gets no advice, nor does a temporal key that its index serves', async () => {
    expect((await shop.rows('lint_schema')).map(({ fix }) => fix)).toEqual([
      'alter table app.people validate constraint has_mail',
    ]);
    expect(await shop.rows('suggest_indexes')).toEqual([]);
  });

  test('a column whose NOT NULL is not yet valid can hold nulls', async () => {
    const { columns, constraints } = await shop.ok('describe_table', { table: 'people' });
    expect(columns.map(({ nullable }) => nullable)).toEqual([false, true, true]);
    expect(constraints).toContainEqual({ name: 'has_mail', kind: 'not null', definition: 'NOT NULL mail NOT VALID' });
  });

  test('such a NOT NULL is defined as it is, and differs from a valid one', async () => {
    for (const name of ['people', 'visits', 'days', 'first', 'rooms', 'rates'])
      await copy.query((await shop.ok('get_definition', { name })).definitions[0].definition);
    const invalid = `select conname from pg_constraint where contype = 'n' and not convalidated order by 1`;
    expect(await copy.query(invalid)).toEqual([{ conname: 'has_mail' }, { conname: 'has_note' }]);
    const differing = async () =>
      (await shop.ok('compare_schemas', { otherProduct: 'copy' })).differences.map(({ name }) => name);
    expect(await differing()).toEqual([]);
    await copy.query('alter table app.people validate constraint has_mail');
    expect(await differing()).toEqual(['has_mail', 'mail']);
  });
});
