import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';

const { cases } = JSON.parse(readFileSync(new URL('../../testing/cases/values.json', import.meta.url), 'utf8'));
const more = [
  { why: 'domain over bigint', expression: '9007199254740993::big_id', json: '"9007199254740993"' },
  { why: 'array of a domain', expression: 'array[9007199254740993]::big_id[]', json: '["9007199254740993"]' },
  { why: 'two dimensions', expression: 'array[[1, 2], [3, null]]', json: '[[1,2],[3,null]]' },
  { why: 'empty array', expression: "'{}'::int[]", json: '[]' },
  { why: 'array that starts at 0', expression: "'[0:1]={5,6}'::int[]", json: '"[0:1]={5,6}"' },
  { why: 'array of json', expression: `array['{"a": 1e400}'::json, null]`, json: '[{"a": 1e400},null]' },
  { why: 'array of floats', expression: "array['NaN', '-0', 1e300]::float8[]", json: '["NaN",-0,1e+300]' },
  { why: 'array of booleans', expression: 'array[true, false]', json: '[true,false]' },
  {
    why: 'boxes are not split at commas',
    expression: "array[box '(1,1),(0,0)', box '(2,2),(1,1)']",
    json: '"{(1,1),(0,0);(2,2),(1,1)}"',
  },
  { why: 'int2vector', expression: "'1 2'::int2vector", json: '"1 2"' },
  { why: 'float4', expression: '0.1::float4', json: '0.1' },
  { why: 'record', expression: "row(1, 'a b')", json: '"(1,\\"a b\\")"' },
  { why: 'a date before our era', expression: "date '0044-03-15 BC'", json: '"0044-03-15 BC"' },
  { why: 'backslash in a literal', expression: "'a\\'", json: '"a\\\\"' },
];

let query;

// A process far from UTC, on a database whose every output setting is unusual.
beforeAll(async () => {
  const database = await fixtureDatabase();
  const settings = [
    "DateStyle = 'SQL, DMY'",
    'IntervalStyle = iso_8601',
    'extra_float_digits = -3',
    'bytea_output = escape',
    'standard_conforming_strings = off',
    'array_nulls = off',
  ];
  await database.query('create domain app.document as jsonb; create domain app.documents as jsonb[]');
  await database.query(settings.map((setting) => `alter database ${database.name} set ${setting}`).join(';'));
  const cutover = workspace({ products: { shop: product(database.url) } }, { TZ: 'America/Sao_Paulo' });
  const client = await connectClient(
    `${(await cutover.spawnServer()).url}/mcp`,
    await cutover.token('--grant', 'shop/prod'),
  );
  query = (sql, params?) => client.call('query', { product: 'shop', sql, params });
});

test.each([...cases, ...more])('$why', async ({ expression, json }) => {
  expect((await query(`select ${expression}`)).text).toContain(`"rows":[[${json}]]`);
});

test('two columns of one name are both kept', async () => {
  expect((await query('select 1 as a, 2 as a')).json).toEqual({
    columns: [
      { name: 'a', type: 'int4' },
      { name: 'a', type: 'int4' },
    ],
    rows: [[1, 2]],
    truncated: false,
  });
});

describe('parameters', () => {
  test.each([
    ['$1::int8', '9007199254740993', '9007199254740993'],
    ['$1::bool', false, false],
    ['$1::text', null, null],
    ['$1::text', "'; drop table orders --", "'; drop table orders --"],
    ['$1::jsonb', { a: [1, null] }, { a: [1, null] }],
    ['$1::jsonb', [1, 'a', { b: 2 }], [1, 'a', { b: 2 }]],
    ['$1::jsonb', [], []],
    ['$1::document', [], []],
    ['$1::documents', [{ a: 1 }], [{ a: 1 }]],
    ['$1::text[]', [null, 'NULL'], [null, 'NULL']],
    ['$1::int[]', [[1], [2]], [[1], [2]]],
    ['(select count(*)::int from orders where id = any($1))', [1, 2, 3], 3],
  ])('%s of %j', async (expression, value, expected) => {
    expect((await query(`select ${expression}`, [value])).json.rows).toEqual([[expected]]);
  });

  test('any text, array of texts or double comes back as it went in', async () => {
    const text = fc
      .oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: fc.constantFrom(...'"\\{}, \n', 'NULL') }))
      .filter((one) => !one.includes('\0'));
    const double = fc.double({ noNaN: true, noDefaultInfinity: true }).filter((one) => !Object.is(one, -0));
    const roundTrip = fc.property(fc.tuple(text, fc.array(fc.option(text)), double), async (values) => {
      expect(JSON.parse((await query('select $1::text, $2::text[], $3::float8', values)).text).rows).toEqual([values]);
    });
    await fc.assert(roundTrip, { seed: 1, numRuns: 150 });
  });
});
