import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { product } from '../../../testing/cutover.ts';
import { fixtureDatabase } from '../../../testing/postgres.ts';
import { roles, toolsOn } from '../../../testing/tools.ts';
import { MAX_PER_OWNER } from './shelf.ts';

let database;
beforeAll(async () => {
  database = await fixtureDatabase();
});

describe.each(roles)('as a %s role', (role) => {
  let tools;
  let ann;
  let bob;

  async function caller(name) {
    const client = await tools.server.connect('--name', name, '--grant', '*/*');
    return async (tool, args = {}) => (await client.call(tool, { product: 'shop', ...args })).json;
  }

  function importing(text, ...flags) {
    writeFileSync(join(tools.cutover.dir, 'export'), text);
    return tools.cutover.cli('saved', 'import', 'export', '--product', 'shop', ...flags);
  }

  beforeAll(async () => {
    tools = await toolsOn(database, role, {}, { outlet: product(database.url, ['neighbour']) });
    [ann, bob] = [await caller('ann'), await caller('bob')];
  });

  test.each([
    ['text', "'; drop table orders; --", "'; drop table orders; --", 5],
    ['int', 7, 7, 2 ** 31],
    ['bigint', '9007199254740993', '9007199254740993', 1.5],
    ['numeric', '0.10000000000000000001', '0.10000000000000000001', '1,5'],
    ['boolean', false, false, 'yes'],
    ['date', '2024-02-29', '2024-02-29', '2026-02-29'],
    ['timestamptz', '2026-01-01 02:00+02', expect.stringMatching(/^2026-01-01.00:00:00/), '2026-01-01 02:00'],
    ['jsonb', 'a string', 'a string', null],
    ['jsonb', [1, { a: 2 }], [1, { a: 2 }], null],
    ['integer[]', [1, 2], [1, 2], [1, 'x']],
  ])('a %s parameter takes %j exactly, and refuses what does not fit', async (type, value, cell, wrong) => {
    await ann('save_query', { name: 'echo', sql: "select 'é$1', $1 -- $2", parameters: [{ name: 'v', type }] });
    expect((await ann('run_saved_query', { name: 'echo', params: { v: value } })).rows).toEqual([['é$1', cell]]);
    expect((await ann('run_saved_query', { name: 'echo', params: { v: wrong } })).code).toBe('invalid_arguments');
  });

  test('numbers compare as numbers, defaults fill in, and a missing or unknown parameter is named', async () => {
    const parameters = [
      { name: 'a', type: 'integer' },
      { name: 'b', type: 'integer', default: 9 },
    ];
    await ann('save_query', { name: 'more', sql: 'select $1 > $2', parameters });
    expect((await ann('run_saved_query', { name: 'more', params: [10] })).rows).toEqual([[true]]);
    const { message } = await ann('run_saved_query', { name: 'more', params: { c: 1 } });
    expect(message).toBe('a: is required; c: is not a parameter');
  });

  test.each([
    [{ owner: 'bob' }, 'invalid_arguments'],
    [{ name: 'bob/x' }, 'invalid_arguments'],
    [{ sql: 'select $1' }, 'invalid_arguments'],
    [{ sql: 'select $1', parameters: [{ name: 'a', type: 'int); drop' }] }, 'invalid_arguments'],
    [{ sql: 'select $1', parameters: [{ name: 'a', type: 'date', default: 'today' }] }, 'invalid_arguments'],
    [{ sql: 'delete from orders' }, 'not_a_read'],
    [{ sql: 'table neighbour.salaries' }, 'outside_product'],
    [{ sql: `select 1 -- ${'x'.repeat(70_000)}` }, 'too_large'],
  ])('bad definition %# is not saved', async (args, code) => {
    expect((await ann('save_query', { name: 'bad', sql: 'select 1', ...args })).code).toBe(code);
    expect((await ann('get_saved_query', { name: 'bad' })).code).toBe('not_found');
  });

  test("another's private query, and another product's shared one, read as absent", async () => {
    const probe = () =>
      Promise.all([
        bob('list_saved_queries', { search: 'hidden' }),
        ...['get_saved_query', 'run_saved_query', 'delete_saved_query'].flatMap((tool) =>
          ['hidden', 'ann/hidden'].map((name) => bob(tool, { name })),
        ),
      ]);
    const before = await probe();
    await ann('save_query', { name: 'hidden', sql: 'select 1' });
    await ann('save_query', { product: 'outlet', name: 'hidden', sql: 'select 1', shared: true });
    expect(await probe()).toEqual(before);
    expect((await ann('list_saved_queries', { search: 'hidden' })).rows).toEqual([['hidden', 'ann', false, null, '']]);
  });

  test('nobody else can change what a name runs', async () => {
    const run = async (name) => (await bob('run_saved_query', { name })).rows?.[0][0];
    await bob('save_query', { name: 'daily', sql: "select 'bob'" });
    await ann('save_query', { name: 'daily', sql: "select 'ann'", shared: true });
    expect([await run('daily'), await run('ann/daily')]).toEqual(['bob', 'ann']);
    await bob('delete_saved_query', { name: 'daily' });
    expect([await run('daily'), await run('bob/daily')]).toEqual(['ann', undefined]);

    const takeOver = async () => (await bob('save_query', { name: 'daily', sql: 'select 1', shared: true })).code;
    expect([(await bob('delete_saved_query', { name: 'daily' })).code, await takeOver()]).toEqual([
      'forbidden',
      'conflict',
    ]);
    expect(await ann('save_query', { name: 'daily', sql: 'select 2' })).toMatchObject({ shared: true, replaced: true });
    await ann('save_query', { name: 'daily', sql: 'select 2', shared: false });
    expect([await run('daily'), await takeOver()]).toEqual([undefined, 'conflict']);
  });

  test('every run is judged again, by the grants and denials of that moment', async () => {
    await ann('save_query', { name: 'names', sql: 'select customer from orders', shared: true });
    tools.cutover.configure({
      products: { shop: product(tools.url, ['app'], { denyColumns: ['app.orders.customer'] }) },
    });
    const later = await tools.cutover.serve();
    const run = async (...flags) =>
      (await (await later.connect(...flags)).call('run_saved_query', { product: 'shop', name: 'names' })).json.code;
    expect([await run('--grant', 'shop/*'), await run()]).toEqual(['denied', 'unknown_target']);
  });

  test('every format imports to the same queries, with exact defaults, and a second import changes nothing', async () => {
    const big =
      '{"id": 4, "name": "big", "owner": "bob", "description": null, "sql": "select $1", "parameters": [{"name": "n", "type": "bigint", "default": 9007199254740993}]}';
    const one = '{"name": "one", "owner": "cy", "sql": "select 1", "shared": true}';
    const yaml = `# export\n- name: big\n  owner: bob\n  sql: select $1\n  parameters:\n    - { name: n, type: int8, default: 9007199254740993 }\n---\n${one}\n---\n`;
    const first = await importing(`\uFEFF${big}\r\n\r\n${one}\r\n`, '--json');
    expect(first.json()).toMatchObject({ imported: 2, ownersWithoutToken: ['cy'] });
    for (const text of [`[\n\t${big},\n\t${one}\n]`, `{"queries": [${big}, ${one}]}`, yaml]) {
      expect((await importing(text, '--json')).json()).toMatchObject({ imported: 0, unchanged: 2 });
    }
    expect((await bob('run_saved_query', { name: 'big' })).rows).toEqual([['9007199254740993']]);
    expect((await ann('get_saved_query', { name: 'big' })).code).toBe('not_found');
  });

  test('a file with bad entries reports each with its line, and imports nothing', async () => {
    await ann('save_query', { name: 'kept', sql: 'select 1' });
    const changes = [
      {},
      { sql: 'select 3' },
      { name: 'kept' },
      { name: 'a', owner: null },
      { name: 'b', sql: 'table neighbour.salaries' },
      { name: 'c', public: true },
      { product: 'nope' },
    ];
    const lines = changes.map((change) => JSON.stringify({ name: 'good', owner: 'ann', sql: 'select 2', ...change }));
    const { status, stderr } = await importing([...lines, '{"name": "cut'].join('\n'));
    expect(status).toBe(2);
    const causes = [
      'Line 1',
      'already has',
      'owner: is required',
      'outside',
      'public',
      'nope',
      'Not JSON or YAML at .*cut',
    ];
    expect(stderr.split('\n').slice(0, 7)).toEqual(
      causes.map((cause, index) => expect.stringMatching(`^export:${index + 2}: .*${cause}`)),
    );
    expect((await ann('get_saved_query', { name: 'good' })).code).toBe('not_found');
    expect((await ann('get_saved_query', { name: 'kept' })).sql).toBe('select 1');
  });

  test("an owner's queries are limited, in an import and in a call", async () => {
    const many = (length) =>
      JSON.stringify(Array.from({ length }, (_, index) => ({ name: `q${index}`, owner: 'dee', sql: 'select 1' })));
    expect((await importing(many(MAX_PER_OWNER + 1))).stderr).toContain(`at most ${MAX_PER_OWNER}`);
    expect((await importing(many(MAX_PER_OWNER), '--dry-run')).status).toBe(0);
    expect((await importing(many(MAX_PER_OWNER), '--json')).json().imported).toBe(MAX_PER_OWNER);
    const dee = await caller('dee');
    expect((await dee('save_query', { name: 'extra', sql: 'select 1' })).code).toBe('too_large');
    expect((await dee('save_query', { name: 'q1', sql: 'select 2' })).replaced).toBe(true);
    expect(await dee('list_saved_queries')).toMatchObject({ truncated: true, nextOffset: 200 });
  });
});
