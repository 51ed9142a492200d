import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { toolsOn } from '../../testing/tools.ts';

let database;

beforeAll(async () => {
  database = await fixtureDatabase();
});

const active = async (marker) =>
  (
    await database.query(
      `select from pg_stat_activity where state = 'active' and query like $1 and pid <> pg_backend_pid()`,
      [`%${marker}%`],
    )
  ).length;

describe('rows and bytes', () => {
  let tools;
  beforeAll(async () => {
    tools = await toolsOn(database, 'superuser', { limits: { maxRows: 50, maxBytes: 2000 } });
  });

  test.each([
    [50, undefined, 50, false],
    [51, undefined, 50, true],
    [3, 3, 3, false],
    [4, 3, 3, true],
    [60, 1000, 50, true],
  ])('%i rows with maxRows %s give %i, truncated: %s', async (count, maxRows, length, truncated) => {
    const answer = await tools.ok('query', { sql: `select generate_series(1, ${count})`, maxRows });
    expect([answer.rows.length, answer.truncated]).toEqual([length, truncated]);
  });

  test('an answer is truncated, whichever of its messages passes the point where reading stops', async () => {
    const stop = 4 * 2000 + 256 * 1024;
    for (let length = stop - 200; length <= stop; length += 10) {
      const { json } = await tools.call('query', { sql: `select repeat('x', n) from unnest(array[1, ${length}]) n` });
      expect(json, `${length}`).toMatchObject({ rows: [['x']], truncated: true });
    }
  });

  test('the note on a first row that is too large counts toward the bytes', async () => {
    const names = Array.from({ length: 22 }, (_, index) => `1 as ${`c${index}`.padEnd(58, 'x')}`);
    const outcomes = new Set();
    for (let length = 1; length <= 63; length += 4) {
      const { text, json } = await tools.call('query', {
        sql: `select ${names}, repeat('x', 3000) as ${'y'.repeat(length)}`,
      });
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2000);
      outcomes.add(json.code ?? json.note);
    }
    expect([...outcomes]).toEqual(['The first row alone passes the limit on bytes.', 'too_large']);
  });

  test('an answer fits its bytes, is the start of the whole, and is truncated exactly when rows are missing', async () => {
    const cell = fc
      .tuple(fc.constantFrom('a', 'é', '😀', '"', '\n'), fc.nat(400))
      .map(([character, count]) => character.repeat(count));
    const holds = fc.property(fc.array(cell, { maxLength: 12 }), async (cells) => {
      const { text, json } = await tools.call('query', { sql: 'select unnest($1::text[])', params: [cells] });
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(2000);
      expect(json.rows.flat()).toEqual(cells.slice(0, json.rows.length));
      expect(json.truncated).toBe(json.rows.length < cells.length);
      const withNext = JSON.stringify({
        ...json,
        truncated: false,
        rows: cells.slice(0, json.rows.length + 1).map((one) => [one]),
      });
      if (json.truncated) expect(Buffer.byteLength(withNext)).toBeGreaterThan(2000);
    });
    await fc.assert(holds, { seed: 5, numRuns: 150 });
  });
});

test('a server with a 64 MB heap survives ten million rows, a 200 MB cell and a 100 MB error', async () => {
  const cutover = workspace({ products: { shop: product(database.url) } }, { NODE_OPTIONS: '--max-old-space-size=64' });
  const client = await connectClient(
    `${(await cutover.spawnServer()).url}/mcp`,
    await cutover.token('--grant', 'shop/*'),
  );
  const query = async (sql) => (await client.call('query', { product: 'shop', sql })).json;

  const many = await query('select generate_series(1, 10000000)');
  expect([many.rows.length, many.truncated]).toEqual([1000, true]);
  expect(await query("select repeat('x', n) from unnest(array[1, 200000000]) n")).toMatchObject({
    rows: [['x']],
    truncated: true,
  });
  expect((await query("select repeat('x', 100000000)::int")).code).toBe('too_large');
  expect((await query('select 1')).rows).toEqual([[1]]);
});

test('a time-out stops the statement, and the connection goes on working', async () => {
  const tools = await toolsOn(database, 'superuser', { limits: { timeoutMs: 300, connections: 1 } });
  expect((await tools.call('query', { sql: 'select pg_sleep(20) as too_slow' })).json.code).toBe('timeout');
  expect(await active('too_slow')).toBe(0);
  expect((await tools.ok('query', { sql: 'select 1' })).rows).toEqual([[1]]);
});

test('a token that fills its share and its queue starves neither another token nor another product', async () => {
  const tools = await toolsOn(
    database,
    'superuser',
    { limits: { connections: 3, maxWaiting: 4 } },
    { hr: product(database.url, ['neighbour']) },
  );
  const hog = await tools.server.connect('--grant', '*/*');
  await hog.call('query', { product: 'shop', sql: 'select pg_sleep(0)' });
  const gate = await database.connect();
  await gate.query('begin; lock table app.settings');
  const calls = Array.from({ length: 7 }, () =>
    hog.call('query', { product: 'shop', sql: 'select 1 as hogging from settings' }),
  );

  expect((await Promise.race(calls)).json.code).toBe('busy');
  await expect.poll(() => active('hogging')).toBe(2);
  expect((await tools.ok('query', { sql: 'select 1' })).rows).toEqual([[1]]);
  expect((await hog.call('query', { product: 'hr', sql: 'select 1' })).isError).toBe(false);
  await gate.query('rollback');
  expect((await Promise.all(calls)).filter(({ isError }) => !isError)).toHaveLength(6);
});

test('no connection is opened before the first call', async () => {
  const lazy = await fixtureDatabase();
  await toolsOn(lazy);
  expect(
    await lazy.query(
      `select from pg_stat_activity where datname = current_database() and application_name like 'cutover%'`,
    ),
  ).toEqual([]);
});
