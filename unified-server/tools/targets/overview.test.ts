import { beforeAll, describe, expect, test } from 'vitest';
import { createDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';

let database;
beforeAll(async () => {
  database = await createDatabase(`
    create schema app; create schema neighbour;
    create table app.events (id int) partition by hash (id);
    create table app.even partition of app.events for values with (modulus 2, remainder 0);
    create table app.odd partition of app.events for values with (modulus 2, remainder 1);
    insert into app.events select generate_series(1, 1000);
    create materialized view app.total as select 1;
    create table app.vault as table app.events; create table neighbour.notes as table app.events; analyze app.events`);
});

describe.each(roles)('as the %s role', (role) => {
  let shop;
  beforeAll(async () => {
    shop = await toolsOn(database, role, { denyTables: ['vault'] });
  });

  test("the overview counts and measures only the product's tables, a partitioned one once", async () => {
    const overview = await shop.ok('database_overview');
    expect(overview).toMatchObject({ database: database.name, standby: false, superuser: role === 'superuser' });
    expect(overview.counts).toEqual({ 'materialized view': 1, 'partitioned table': 1 });
    expect(overview.largest).toMatchObject([{ name: 'events', estimated_rows: '1000' }, { name: 'total' }]);
    expect(Number(overview.bytes)).toBe(Number(overview.largest[0].bytes) + Number(overview.largest[1].bytes));
  });

  test('the overview does not wait for a table that a migration has locked', async () => {
    const migration = await database.connect();
    await migration.query('begin; lock table app.events');
    expect((await shop.ok('database_overview')).largest[0].name).toBe('events');
    await migration.query('rollback');
  });
});
