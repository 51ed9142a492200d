import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { digestOfText } from '../../core/digest.ts';
import { CallCheck } from '../../parity/call-check.ts';
import { History, HOUR, migrated } from '../../testing/history.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import { LEDGER_FORMAT, ledgerOf, NO_SHIM, summarise } from './summary.ts';
import { viewOf } from './view.ts';

const summarised = async (history: History, shim = 'old') =>
  history.add(summarise(await ledgerOf(shim, () => history.events)));

const steps: ((history: History) => unknown)[] = [
  (history) => history.shadow(1, 50, 'mismatch'),
  (history) => history.shadow(1, 50),
  (history) => history.call('gone', {}),
  (history) => history.isolation('failed'),
  (history) => history.isolation(),
  (history) => history.stop().wait(HOUR).start(),
  (history) => history.wait(HOUR),
  (history) =>
    Object.assign(history, { build: `${history.build}+` })
      .stop()
      .start(),
  (history) => history.approve('first', 'second'),
];

test('whatever expires before a summary, the checklist stays the same', async () => {
  const story = fc.array(fc.constantFrom(...steps), { maxLength: 4 });
  const property = fc.property(story, story, fc.nat(), async (before, after, cut) => {
    const history = migrated();
    for (const step of before) await step(history);
    const covered = history.events.length;
    await summarised(history);
    for (const step of after) await step(history);
    expect(await history.checklist(history.events.slice(cut % (covered + 1)))).toEqual(await history.checklist());
  });
  await fc.assert(property, { seed: 5, numRuns: 150 });
});

test('events that expire after the last summary are a loss', async () => {
  const history = await summarised(await migrated().approve('first', 'second'));
  const covered = history.events.length;
  history.shadow(1, 50, 'mismatch').wait(2 * HOUR);
  const left = [history.events[covered - 1], ...history.events.slice(covered + 2)];
  expect(await history.blocking(left)).toContain('coverage');
});

test("the shared summary serves a shim that is newer than it, and never stands in for an older one's", async () => {
  const history = await summarised(migrated().shadow(1, 50, 'mismatch'), NO_SHIM);
  const left = history.events.slice(-1);
  expect((await ledgerOf('newer', () => left)).continuity.stores.get('here')?.seen).toEqual([[1, left[0].position]]);
  history.wait(2 * HOUR);
  expect(await history.blocking(history.events.slice(left[0].position - 1))).toContain('coverage');
});

test('a machine whose events have all expired still counts, though no gap shows', async () => {
  const history = await summarised(migrated().shadow(1, 50, 'mismatch'));
  const left = [{ ...history.events.at(-1), store: 'new', position: 1, writer: 'new', seq: 1, id: 'new-1' }];
  expect((await ledgerOf('old', () => left)).disputes.byCall.size).toBe(1);
});

test('an earlier summary that reaches the log late does not displace a fuller one', async () => {
  const history = migrated();
  const earlier = summarise(await ledgerOf('old', () => history.events));
  const covered = history.shadow(1, 50, 'mismatch').events.length;
  (await summarised(history)).add(earlier);
  expect(await history.checklist(history.events.slice(covered))).toEqual(await history.checklist());
});

test('a summary of a later format is refused', async () => {
  const history = migrated().add({ type: 'summary', of: 'old', format: LEDGER_FORMAT + 1, ledger: '' });
  await expect(history.checklist(history.events.slice(5))).rejects.toThrow('format 2');
});

test('what a summary holds changes only with its format', async () => {
  const history = await migrated()
    .shadow(1, 50, 'mismatch')
    .call('gone', { a: [1.5] })
    .approve('first');
  const { format, ledger } = summarise(await ledgerOf('old', () => history.events));
  expect([format, digestOfText(ledger)]).toEqual([1, '9f172d120fc21356b6e2e87bf5e3ca01']);
});

test.each([
  ['value', { id: 1, format: 'xml' }],
  ['number', { id: 2 * MAX_REMEMBERED + 1 }],
  ['fraction', { id: 1.5 }],
  ['length', { id: 1, tags: ['a', 'a', 'a'] }],
  ['member', { id: 1, tags: [7] }],
  ['omission', {}],
])('a new schema finds the one call among very many whose %s it refuses', async (_, odd) => {
  const properties = {
    id: { type: 'integer', maximum: 2 * MAX_REMEMBERED },
    format: { enum: ['csv'] },
    tags: { type: 'array', items: { type: 'string' }, maxItems: 2 },
  };
  const offered = new CallCheck([{ name: 'get', inputSchema: { type: 'object', properties, required: ['id'] } }]);
  const history = new History().start().call('get', { id: 0, format: 'csv', tags: ['a'] });
  const [start, first] = history.events;
  const calls = [...Array.from({ length: MAX_REMEMBERED + 50 }, (_, n) => ({ id: 2 * MAX_REMEMBERED - n })), odd];
  const events = calls.map((given, n) => ({ ...first, seq: n + 3, position: n + 3, arguments: given }));
  const ledger = await ledgerOf('old', () => [start, first, ...events]);
  expect(viewOf(ledger, { ...history.subject, offered }).tools.get('get')).toMatchObject({ breaking: 1 });
  expect(ledger.usage.tools.get('get')?.kept.size).toBeLessThan(MAX_REMEMBERED + 2);
});
