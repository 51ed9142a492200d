import { describe, expect, test } from 'vitest';
import { startPgBouncer } from '../../testing/pgbouncer.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { toolsOn } from '../../testing/tools.ts';

describe.each([
  ['directly', async (database) => database],
  ['behind PgBouncer', async (database) => ({ ...database, url: (await startPgBouncer(database)).url })],
])('on one connection, %s', (_, reach) => {
  async function shop() {
    const database = await fixtureDatabase();
    const tools = await toolsOn(await reach(database), 'superuser', { limits: { connections: 1, timeoutMs: 500 } });
    return { database, ...tools };
  }

  test('a failure or a time-out leaves each statement its own meaning, in whatever order they come back', async () => {
    const { call, ok } = await shop();
    const asks = [
      () => ok('describe_table', { table: 'orders' }),
      async () => (await ok('list_tables')).rows.map(([, name]) => name),
      () => ok('query', { sql: `select current_setting('transaction_read_only')` }),
    ];
    const expected: unknown[] = [];
    for (const ask of asks) expected.push(await ask());
    for (const [sql, code] of [
      ['select 1 / 0', 'sql_error'],
      ['select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b', 'timeout'],
    ]) {
      expect((await call('query', { sql })).json.code).toBe(code);
      for (const index of [2, 1, 0, 1, 2, 0]) expect(await asks[index]!()).toEqual(expected[index]);
    }
  });

  test('a column that is renamed or retyped shows at once', async () => {
    const { database, ok } = await shop();
    await database.query('create table app.moving (before int); insert into app.moving values (1)');
    const seen = async () => [
      (await ok('query', { sql: 'select * from moving' })).columns[0],
      (await ok('describe_table', { table: 'moving' })).columns[0].name,
    ];
    for (let round = 0; round < 3; round++) expect(await seen()).toEqual([{ name: 'before', type: 'int4' }, 'before']);
    await database.query('alter table app.moving rename before to after; alter table app.moving alter after type text');
    expect(await seen()).toEqual([{ name: 'after', type: 'text' }, 'after']);
  });
});
