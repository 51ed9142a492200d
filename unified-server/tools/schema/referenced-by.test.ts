import { expect, test } from 'vitest';
import { fixtureDatabase } from '../../../testing/postgres.ts';
import { toolsOn } from '../../../testing/tools.ts';

test('a partitioned table is referred to by whole tables of its own product, and a partition by keys to itself', async () => {
  const database = await fixtureDatabase();
  await database.query(`
    create table app.whole (id int primary key, parent int references app.whole) partition by hash (id);
    create table app.part partition of app.whole for values with (modulus 1, remainder 0);
    create table app.to_whole (id int references app.whole) partition by hash (id);
    create table app.to_whole_part partition of app.to_whole for values with (modulus 1, remainder 0);
    create table app.to_part (id int references app.part);
    create table neighbour.to_whole (id int references app.whole)`);
  const { ok } = await toolsOn(database);
  expect((await ok('describe_table', { table: 'whole' })).referenced_by).toEqual(['to_whole', 'whole']);
  expect((await ok('describe_table', { table: 'part' })).referenced_by).toEqual(['to_part']);
});
