import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CutoverError } from '../core/errors.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { type Answer, failure, textResult } from '../unified-server/mcp/tool-source.ts';
import { Bench } from './bench.ts';
import { CallCheck } from './call-check.ts';
import { groupMismatches } from './mismatches.ts';
import { draftRule } from './waivers/draft.ts';
import { waivedAsRecorded } from './waivers/recorded.ts';
import { waiverSchema } from './waivers/waiver.ts';

const ok = (text: string): Answer => ({ result: textResult(text), outcome: 'ok' });
const failed = (text: string): Answer => ({ result: textResult(text), outcome: 'error', code: 'upstream_error' });
const rows = (...cells: unknown[][]) =>
  ok(JSON.stringify({ columns: ['id', 'v', 'w'].slice(0, cells[0]?.length).map((name) => ({ name })), rows: cells }));

const cut = (cell: unknown) => (typeof cell === 'string' ? cell.replace(/^(\d+\.\d)\d+$/, '$1') : cell);
const format = { ...defaultPreset, losses: [{ name: 'tenths', reason: 'Cuts digits', predict: cut }] };
const terms = { name: 'w', owner: 'team', reason: 'known', expires: '2030-01-01' };
const waiver = (rule: object) => waiverSchema.parse({ ...terms, ...rule });
const NOW = Date.parse('2029-01-01');
const tenths = { cells: { loss: 'tenths' } };
const offset = { calls: { has: 'offset' }, legacy: { error: 'no SET' }, candidate: 'rows' };

async function judge(sql: string, legacy: Answer, candidate: Answer, rules: object[] = [], more: any = {}) {
  const tool = { name: 'query', inputSchema: { type: 'object' as const }, annotations: { readOnlyHint: true } };
  const sides = {
    format,
    offered: new CallCheck([{ ...tool, _meta: { 'cutover/volatile': more.volatile } }]),
    legacy: async () => legacy,
    candidate: async () => candidate,
    guard: async () => (more.refusal ? failure(new CutoverError(more.refusal, 'Refused.', '')) : ok('')),
  };
  const bench = new Bench({ sides, waivers: () => rules.map(waiver), clock: () => NOW });
  const subject = { call: { tool: 'query', arguments: { sql } }, answered: true };
  return bench.try(subject, 'replay', new AbortController().signal);
}

test.each([
  [{ legacy: { error: 'x' }, candidate: 'rows' }, /covers every call/],
  [{ cells: { columns: ['v'] } }, /covers every call/],
  [{ calls: { tool: 'query' } }, /predicts nothing/],
  [{ calls: { shape: 'a' }, legacy: 'rows', candidate: 'rows' }, /predicts nothing/],
  [{ calls: { tool: 'query' }, legacy: 'rows', candidate: 'rows', difference: 'values' }, /covers any rows/],
  [{ calls: { tool: 'query' }, legacy: 'rows', candidate: 'error' }, /covers any error/],
  [{ ...offset, legacy: { error: ' ' } }, /must/],
  [{ ...offset, owner: undefined }, /is required/],
])('a waiver must say what it covers and predicts: %j', (rule, message) => {
  expect(() => waiver(rule)).toThrow(message);
});

describe('a waiver of whole answers', () => {
  test.each([
    ['table t offset 1', failed('no SET here'), rows([1]), 'waived'],
    ['select * from (table t offset $1) x', failed('no SET here'), rows([1]), 'waived'],
    ["select 'OFFSET 1'", failed('no SET here'), rows([1]), 'mismatch'],
    ['table t offset 1', failed('timed out'), rows([1]), 'mismatch'],
    ['table t offset 1', rows([1]), failed('no SET here'), 'mismatch'],
    ['table t offset 1', rows([1], [2]), rows([1]), 'mismatch'],
  ])('covers only what it predicts, and is no evidence: %s', async (sql, legacy, candidate, verdict) => {
    expect((await judge(sql, legacy, candidate, [offset])).event).toMatchObject({ verdict, evidence: false });
  });

  test('waives nothing once expired, and says so', async () => {
    const { event } = await judge('table t offset 1', failed('no SET'), rows([1]), [
      { ...offset, expires: '2029-01-01' },
    ]);
    expect(event).toMatchObject({ verdict: 'mismatch', expired: ['w'], waivers: undefined });
  });
});

describe('a waiver of cells', () => {
  const legacy = rows([1, '1.2'], [2, '3.4']);

  test('is evidence where legacy has exactly our value after the loss', async () => {
    const { event } = await judge('table t', legacy, rows([2, '3.45'], [1, '1.23']), [tenths]);
    const waivers = [{ name: 'w', expires: '2030-01-01T00:00:00.000Z' }];
    expect(event).toMatchObject({ verdict: 'waived', evidence: true, waivers, plants: { survived: [] } });
  });

  test('points at the cell that it does not explain', async () => {
    const { event, excerpt } = await judge('table t', legacy, rows([2, '3.55'], [1, '1.23']), [tenths]);
    expect(event).toMatchObject({ verdict: 'mismatch', differences: [{ path: 'rows[1].v' }] });
    expect(excerpt?.legacy).toMatchObject({ rows: [{ at: 1, cells: ['2', '"3.4"'], differing: [1] }] });
    expect(excerpt?.candidate).toMatchObject({ rows: [{ at: 0, cells: ['2', '"3.55"'], differing: [1] }] });
  });

  test('is no evidence where it leaves no column to compare', async () => {
    const rule = { calls: { tool: 'query' }, cells: { columns: ['id', 'v'] } };
    const { event } = await judge('table t', legacy, rows([8, 'a'], [9, 'b']), [rule]);
    expect(event).toMatchObject({ verdict: 'waived', evidence: false });
  });
});

describe('planted changes', () => {
  const answer = rows([1, 'a', 'x'], [2, 'b', 'y']);

  test('are all caught without waivers, and order is planted only where the SQL fixes it', async () => {
    expect((await judge('table t', answer, answer)).event.plants).toEqual({ planted: 3, survived: [] });
    expect((await judge('table t order by id', answer, answer)).event.plants).toEqual({ planted: 4, survived: [] });
    expect((await judge('table t', ok('plain'), ok('plain'))).event.plants).toEqual({ planted: 1, survived: [] });
  });

  test('expose a waiver of a column that does not differ', async () => {
    const ours = rows([1, 'a', 'p'], [2, 'b', 'q']);
    const over = (columns: string[]) =>
      judge('table t', answer, ours, [{ calls: { tool: 'query' }, cells: { columns } }]);
    expect((await over(['w'])).event.plants?.survived).toEqual([]);
    expect((await over(['v', 'w'])).event.plants?.survived).toContain('changed_value');
  });
});

describe('for any answer, with waivers on', () => {
  const seeded = { seed: 20270102, numRuns: 500 };
  const cell = fc.constantFrom(0, 1, 1e21, '1', '1.2', '1.25', '1.29', '', null, true, [1, 2], { a: '1.25' }, {});
  const table = fc.array(fc.tuple(cell, cell, cell), { minLength: 1, maxLength: 4 });
  const sort = fc.constantFrom('', 'order by v', 'order by 1, 2', 'order by z', 'order by v limit 2');
  const lost = (list: unknown[][]) => list.map((row) => row.map(cut));
  const bag = (list: unknown[][]) => String(list.map((row) => JSON.stringify(row)).sort());

  test('no change is a match, and only the predicted one is waived', () =>
    fc.assert(
      fc.property(table, fc.nat(), fc.nat(3), cell, sort, async (list, row, column, value, order) => {
        const at = row % list.length;
        const ours = column === 3 ? [...list, list[at]!] : list.with(at, list[at]!.with(column, value) as never);
        const theirs = lost(list);
        fc.pre(bag(ours) !== bag(theirs));
        const { event } = await judge(`select * from t ${order}`, rows(...theirs), rows(...ours), [tenths, offset]);
        expect(event.verdict).not.toBe('match');
        if (bag(lost(ours)) !== bag(theirs))
          expect(event).toMatchObject({ evidence: false, verdict: expect.not.stringMatching('waived') });
      }),
      seeded,
    ));

  test('something is planted, and sound rules let nothing survive', () =>
    fc.assert(
      fc.property(table, sort, fc.subarray(['v']), async (list, order, volatile) => {
        const { event } = await judge(`select * from t ${order}`, rows(...lost(list)), rows(...list), [tenths], {
          volatile,
        });
        expect(event.plants?.planted).toBeGreaterThan(0);
        expect(event.plants?.survived).toEqual([]);
      }),
      seeded,
    ));
});

describe.each([
  ['legacy fails', 'table t', failed('no "t" for 12'), rows([1])],
  ['we fail', 'table t', rows([1]), failed('too large')],
  ['a denied column', 'select v from t', rows([1]), rows([1]), 'denied'],
  ['a refused function', 'select touch()', rows([1]), rows([1]), 'function_refused'],
  ['a write', 'delete from t', rows([1]), rows([1]), 'not_a_read'],
  ['one column', 'table t', rows([1, 'a'], [2, 'b']), rows([1, 'c'], [2, 'd'])],
  ['a stand-in for null', 'table t', rows([1, ''], [2, 'b']), rows([1, null], [2, 'b'])],
  ['the order', 'table t order by id', rows([1], [2]), rows([2], [1])],
  ['the row count', 'table t', rows([1], [2]), rows([2])],
  ['the columns', 'table t', rows([1, 2]), rows([1])],
])('where %s', (_, sql, legacy, candidate, refusal?: string) => {
  test('the draft waives the call, and an exact one does so from the event alone', async () => {
    const tried = await judge(sql, legacy, candidate, [], { refusal });
    const rule = draftRule(groupMismatches([tried])[0]!, false);
    const { event } = await judge(sql, legacy, candidate, [rule], { refusal });
    expect(event.verdict).toBe('waived');
    expect(event.plants?.survived ?? []).toEqual([]);

    const bare = { event: tried.event };
    const exact = waiver(draftRule(groupMismatches([bare])[0]!, true));
    expect(waivedAsRecorded(bare, [exact], event, NOW)).toMatchObject({ verdict: 'waived', evidence: false });
    expect(waivedAsRecorded({ event: { ...tried.event, call: 'other' } }, [exact], event, NOW)).toBeUndefined();
  });
});

test('an excerpt is small, and hides secrets', async () => {
  const many = (text: string) => rows(...Array.from({ length: 500 }, (_, id) => [id, text + 'x'.repeat(5000)]));
  const { excerpt } = await judge('table t', many('postgres://u:hunter2@h/'), many('b'));
  expect(JSON.stringify(excerpt).length).toBeLessThan(10_000);
  expect(JSON.stringify(excerpt)).not.toContain('hunter2');
});
