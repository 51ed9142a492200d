import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { product, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';

const cases = JSON.parse(readFileSync(new URL('../../testing/cases/sql-guard.json', import.meta.url), 'utf8'));
const STATE = `select (select md5(string_agg(o::text, '' order by id)) from app.orders o) as orders,
  (select is_called from app.ticket) as ticket, to_regclass('app.copied') as copied,
  (select count(*) from pg_locks where locktype = 'advisory' and database = (select oid from pg_database where datname = current_database())) as locks`;

let database;
let query;

beforeAll(async () => {
  database = await fixtureDatabase();
  const server = await workspace({ products: { shop: product(database.url) } }).serve();
  const client = await server.connect('--grant', 'shop/prod');
  query = (sql) => client.call('query', { product: 'shop', sql });
});

describe('honest reads run', () => {
  test.each(cases.allow)('$why', async ({ sql }) => {
    const answer = await query(sql);
    expect(answer.isError, answer.text).toBe(false);
    expect(answer.json.rows.length).toBeGreaterThan(0);
  });
});

describe('everything else is refused, and changes nothing', () => {
  test.each(cases.refuse)('$why', async ({ sql }) => {
    const before = await database.query(STATE);
    const answer = await query(sql);
    expect(answer.isError).toBe(true);
    expect(answer.json.code).toMatch(/^(not_a_read|function_refused|outside_product)$/);
    expect(answer.text).not.toContain('NEIGHBOUR-ROW');
    expect(await database.query(STATE)).toEqual(before);
  });
});
