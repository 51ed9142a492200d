import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ExactNumber } from '../core/json.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { type Answer, failure, textResult } from '../unified-server/mcp/tool-source.ts';
import { readStatement } from '../unified-server/sql-guard/read.ts';
import { CallCheck } from './call-check.ts';
import { tableOfObjects } from './format.ts';
import { judgeTrial, runTrial, verdictEvent } from './trial.ts';
import { compare } from './verdict.ts';

const ok = (text: string): Answer => ({ result: textResult(text), outcome: 'ok' });
const failed = (text: string): Answer => ({ result: textResult(text), outcome: 'error', code: 'upstream_error' });

/** Rows are written `1a 2b`, one character a cell, or as arrays. */
function table(rows: string | unknown[][], names = ['id', 'v'], more = {}) {
  const cells = typeof rows === 'string' ? rows.split(' ').map((row) => [...row]) : rows;
  return ok(JSON.stringify({ columns: names.map((name) => ({ name })), rows: cells, truncated: false, ...more }));
}

function judge(sql: string, legacy: Answer, candidate: Answer, legacyAgain?: Answer, params: unknown[] = []) {
  const statement = { sql, params, returnsRows: true };
  return compare({ legacy, candidate, legacyAgain }, { format: defaultPreset, statement });
}

const { cases } = JSON.parse(readFileSync(new URL('../testing/cases/verdicts.json', import.meta.url), 'utf8'));

test.each(cases as any[])('$why: $verdict', async ({ sql, legacy, legacyAgain = legacy, candidate, verdict }) => {
  const answerOf = (side: any) => (side.error ? failed(side.error) : ok(side));
  const runs = [legacy, legacyAgain];
  const sides = {
    format: { ...defaultPreset, tableOf: tableOfObjects },
    offered: new CallCheck([{ name: 'query', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } }]),
    legacy: async () => answerOf(runs.shift()),
    candidate: async () => answerOf(candidate),
    guard: (text: string) =>
      Promise.resolve(text)
        .then(readStatement)
        .then(() => ok(''), failure),
  };
  const asked = { tool: 'query', arguments: { sql } };
  const trial = await runTrial({ call: asked }, sides, new AbortController().signal, async (found) =>
    judgeTrial(asked, found, sides.format),
  );
  expect(trial.verdict).toBe(verdict);
  if (verdict === 'skipped') expect(runs).toHaveLength(2);
});

describe('order comes from the SQL', () => {
  test.each([
    'select id, v from t order by v desc',
    'select id, v from t order by 2',
    'select id, w as v from t order by v',
    'select id, t.w as v from t order by w',
    'select id, lower(w) as v from t order by lower( w )',
    'select * from t order by t.v',
    'select t.* from t join u using (id) order by t.v',
    'select t.*, x + 1 as v from t order by x + 1',
    'select id, v from t order by v collate "C"',
    'select id, v from t union all select a, b from u order by v',
    'select id, v from t order by v fetch first 3 rows with ties',
  ])('ties may swap, and nothing else: %s', (sql) => {
    expect(judge(sql, table('1a 2a 3b'), table('2a 1a 3b')).verdict).toBe('match');
    expect(judge(sql, table('1a 2a 3b'), table('1a 3b 2a'))).toMatchObject({ verdict: 'mismatch', reason: 'order' });
    expect(judge(sql, table('1a 2a 3b'), table('1a 2a 4b')).verdict).toBe('mismatch');
  });

  test.each([
    'select id, v from t order by w',
    'select id, v from t order by v, w',
    'select id, w as v from t order by t.v',
    'select id, a.v from a, b order by b.v',
    'select a.* from a, b order by b.v',
    'select id, v from t order by upper(v)',
    'explain select id, v from t',
  ])('another order is never a match where the answer lacks a key: %s', (sql) => {
    expect(judge(sql, table('1a 2a 3b'), table('1a 2a 3b')).verdict).toBe('match');
    expect(judge(sql, table('1a 2a 3b'), table('2a 1a 3b')).verdict).toBe('mismatch');
    expect(judge(sql, table('1a 2a 3b'), table('2a 1a 3b'), table('3b 1a 2a')).verdict).toBe('inconclusive');
  });

  test('a key that a later column overwrote in a row object is not trusted', () => {
    const statement = { sql: 'select a.v, a.id, b.v from a, b order by a.v', params: [], returnsRows: true };
    const answers = { legacy: ok('[{"id":1,"v":0},{"id":2,"v":0}]'), candidate: ok('[{"id":2,"v":0},{"id":1,"v":0}]') };
    expect(compare(answers, { format: { ...defaultPreset, tableOf: tableOfObjects }, statement }).verdict).toBe(
      'mismatch',
    );
  });

  test.each([
    ['order by v limit 3', '1a 2b 4b', 'inconclusive'],
    ['order by v limit 3', '4a 2b 3b', 'mismatch'],
    ['order by v limit 3', '1a 2b 3c', 'mismatch'],
    ['order by v, id limit 3', '1a 2b 4b', 'mismatch'],
    ['order by v offset 5', '4a 2b 3b', 'inconclusive'],
    ['order by v offset 5', '1a 2b 4b', 'mismatch'],
    ['order by v offset 0', '4a 2b 3b', 'mismatch'],
    ['fetch first 3 rows only', '7x 8y 9z', 'inconclusive'],
    ['limit 3', '1a 2b', 'mismatch'],
    ['limit all', '1a 2b 4b', 'mismatch'],
    ['limit $1', '1a 2b 4b', 'inconclusive'],
    ['limit $2', '1a 2b 4b', 'mismatch'],
  ])('only the ties that a window cuts are open: %s, %s', (clause, rows, verdict) => {
    const judged = judge(`select id, v from t ${clause}`, table('1a 2b 3b'), table(rows), undefined, [3, '50']);
    expect(judged.verdict).toBe(verdict);
  });

  test.each([
    'select max(a) id, count(*) v from t limit 1',
    'select id, count(*) v from t group by id order by 1 limit 1',
  ])('a LIMIT leaves nothing open where rows cannot tie: %s', (sql) =>
    expect(judge(sql, table('1a'), table('1b')).verdict).toBe('mismatch'),
  );

  test('open rows excuse no other columns, kinds of value or truncation', () => {
    const [sql, legacy] = ['select id, v from t limit 1', table([[1, 'a']])];
    const cut = (rows: string) => table(rows, undefined, { truncated: true });
    expect(judge(sql, legacy, table([[2, 'b']], ['id', 'w'])).verdict).toBe('mismatch');
    expect(judge(sql, legacy, table([['2', 'b']])).verdict).toBe('mismatch');
    expect(judge(sql, table('1a'), cut('1a')).verdict).toBe('mismatch');
    expect(judge('select id, v from t', cut('1a'), cut('2b')).verdict).toBe('inconclusive');
  });
});

test.each([
  ['a moving column', '1a 2a', '1b 2b', '1c 2c', 'inconclusive'],
  ['a stable column beside it', '1a 2a', '1b 3b', '1c 2c', 'mismatch'],
  ['a stable cell in a moving column', '1a 2x', '1b 2y', '1c 2x', 'mismatch'],
  ['rows that arrive', '1a', '1a 2b', '1a 2b 3c', 'inconclusive'],
  ['a row lost while others arrive', '1a', '2b 3c', '1a 2b 3c', 'mismatch'],
  ['a row lost while others arrive and a column moves', '1a', '2b 3b', '1c 2c 3c', 'mismatch'],
  ['a stable row count', '1a', '2b 3b', '4c', 'mismatch'],
  ['the order of the rows that stayed', '1a 2b', '2b 1a 3c', '1a 2b 3c 4d', 'mismatch'],
])('moving data excuses only what moved: %s', (_, legacy, candidate, again, verdict) => {
  expect(judge('select id, v from t order by id', table(legacy), table(candidate), table(again)).verdict).toBe(verdict);
});

test('a stable part of a moving cell is still compared', () => {
  const row = (now: number, owner: string) => table([[1, { now, owner }]]);
  expect(judge('select * from t', row(1, 'a'), row(2, 'a'), row(3, 'a')).verdict).toBe('inconclusive');
  expect(judge('select * from t', row(1, 'a'), row(2, 'b'), row(3, 'a')).verdict).toBe('mismatch');
});

test('a declared volatile field is blanked, and the rest is compared', () => {
  const verdictOf = (legacy: Answer, candidate: Answer) =>
    compare({ legacy, candidate }, { format: defaultPreset, volatile: ['v'] }).verdict;
  expect(verdictOf(table('1a'), table('1b'))).toBe('match');
  expect(verdictOf(table('1a'), table('2a'))).toBe('mismatch');
  expect(verdictOf(ok('{"id":1,"in":[{"v":1}]}'), ok('{"id":1,"in":[{"v":2}]}'))).toBe('match');
  expect(verdictOf(ok('{"id":1,"v":1}'), ok('{"id":1}'))).toBe('mismatch');
});

test('text, later blocks and structured content are compared too', () => {
  const plus = (more: object) => ({ ...table('1a'), result: { ...table('1a').result, ...more } });
  const content = [...table('1a').result.content, { type: 'text', text: 'note' }];
  expect(judge('table t', ok('abc'), ok('"abc"')).verdict).toBe('mismatch');
  expect(judge('table t', table('1a'), plus({ content })).verdict).toBe('mismatch');
  expect(judge('table t', plus({ structuredContent: { n: 1 } }), table('1a')).verdict).toBe('mismatch');
});

test('an event holds no value and no key from a cell', () => {
  const row = (now: number, value: string) => table([[1, { now, alice: value }]]);
  const trial = judge('table t', row(1, 'hers'), row(2, 'theirs'), row(3, 'hers'));
  const origin = {
    stamp: { shim: 's', build: 'b', configuration: 'c' },
    source: 'replay',
    format: defaultPreset,
  } as const;
  const event = verdictEvent({ tool: 'query', arguments: { sql: 'table t' } }, trial, origin);
  expect(event.differences?.map(({ path }) => path)).toEqual(['rows[0].v.*']);
  expect(JSON.stringify(event)).not.toMatch(/alice|hers|theirs/);
});

describe('for any answer', () => {
  const seeded = { seed: 20270102, numRuns: 1500 };
  const big = fc.bigInt(2n ** 60n, 2n ** 60n + 3n).map((value) => new ExactNumber(String(value)));
  const cell = fc.oneof(
    big,
    fc.constantFrom(0, 1, '1', '', null, 'null', true, [1, 2], [2, 1], { a: 1 }, '2026-01-01'),
  );
  const rows = fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 5 });
  const bag = (list: unknown[][]) => String(list.map((row) => JSON.stringify(row)).sort());
  const change = fc.tuple(fc.constantFrom('drop', 'repeat', 'set', 'swap'), fc.nat(), fc.nat(), cell);
  function changed(list: unknown[][], [kind, one, other, value]: [string, number, number, unknown]) {
    const copy = list.map((row) => [...row]);
    const [row, second] = [copy[one % copy.length]!, copy[other % copy.length]!];
    if (kind === 'drop') copy.splice(one % copy.length, 1);
    if (kind === 'repeat') copy.push(row);
    if (kind === 'set') row[other % 2] = value;
    if (kind === 'swap') [row[0], second[0]] = [second[0], row[0]];
    return copy;
  }

  test('no change to its rows is a match, and without a window each is a mismatch', async () => {
    const sort = fc.constantFrom('', 'order by v', 'order by 1, 2', 'order by w');
    const window = fc.constantFrom('', '', 'limit 2', 'offset 1', 'limit (select 1)');
    await fc.assert(
      fc.property(rows, change, sort, window, (list, how, order, cut) => {
        const other = changed(list, how);
        fc.pre(bag(other) !== bag(list));
        const { verdict } = judge(`select id, v from t ${order} ${cut}`, table(list), table(other), table(list));
        expect(cut ? ['mismatch', 'inconclusive'] : ['mismatch']).toContain(verdict);
      }),
      seeded,
    );
  });

  test("a candidate that equals neither of legacy's answers is no match", async () => {
    await fc.assert(
      fc.property(rows, change, change, (list, moved, how) => {
        const [again, other] = [changed(list, moved), changed(list, how)];
        const equalsOne = [bag(list), bag(again)].includes(bag(other));
        const { verdict } = judge('select id, v from t', table(list), table(other), table(again));
        expect(['match', 'vacuous'].includes(verdict)).toBe(equalsOne);
      }),
      seeded,
    );
  });

  test('another order is a match exactly where the SQL promises none', async () => {
    const shuffled = rows.chain((list) =>
      fc.tuple(fc.constant(list), fc.shuffledSubarray(list, { minLength: list.length })),
    );
    await fc.assert(
      fc.property(shuffled, fc.constantFrom('order by id, v', 'order by w'), ([list, other], order) => {
        expect(judge('select id, v from t', table(list), table(other)).verdict).toBe('match');
        const { verdict } = judge(`select id, v from t ${order}`, table(list), table(other));
        expect(verdict).toBe(JSON.stringify(list) === JSON.stringify(other) ? 'match' : 'mismatch');
      }),
      seeded,
    );
  });
});
