import { expect, test } from 'vitest';
import { shelfIn } from '../streams/shelf.ts';
import { tempDir } from '../testing/cleanup.ts';
import { History } from '../testing/history.ts';
import { Bookkeeper, checkpointName } from './bookkeeper.ts';
import { ledgerOf, NO_SHIM, summarise } from './ledger/summary.ts';

/** Each use is a new process's, and says how many events it had to read. */
async function use(history: History, shelf: any, shims = ['old'], warnings: string[] = []) {
  let read = 0;
  const log = {
    async *read({ after = 0 }: any = {}) {
      for (const event of history.events.slice(after)) yield (read++, { position: event.position, event });
    },
  };
  const bookkeeper = new Bookkeeper({ log, shelf }, { warn: ({ problem }: any) => warnings.push(problem) } as any);
  await bookkeeper.update(shims);
  const needed = read;
  for (const shim of shims)
    expect(await bookkeeper.withLedger(shim, structuredClone)).toEqual(await ledgerOf(shim, () => history.events));
  return needed;
}

const long = () => new History().start().shadow(1500);

test('a later check reads only what is new, and gives the ledger of the whole log', async () => {
  const [history, shelf] = [long(), shelfIn(tempDir())];
  expect(await use(history, shelf)).toBe(3001);
  expect(await use(history.shadow(1, 0, 'mismatch'), shelf)).toBe(3);
});

test('one reading serves several shims, wherever their checkpoints stand', async () => {
  const [history, shelf] = [long(), shelfIn(tempDir())];
  expect(await use(history, shelf, ['old', 'second'])).toBe(3001);
  expect(await use(history.shadow(5, 0, 'mismatch'), shelf, ['third'])).toBe(3011);
  expect(await use(history.shadow(1), shelf, ['old', 'second', 'third'])).toBe(13);
});

test('a checkpoint is not used for another log, a shorter one, or when it is damaged', async () => {
  const shelf = shelfIn(tempDir());
  await use(long(), shelf);
  const other = new History().start().start().shadow(1600, 0, 'mismatch');
  expect(await use(other, shelf)).toBe(3203);
  expect(await use(new History().start().shadow(2), shelf)).toBe(5);
  await shelf.put(checkpointName('old'), Buffer.from('cut'));
  expect(await use(other, shelf)).toBe(3202);
});

test('a shelf that refuses costs time and one warning, and no check', async () => {
  const refuse = () => Promise.reject(new Error('no room'));
  const warnings: string[] = [];
  expect(await use(long(), { get: refuse, put: refuse }, ['old'], warnings)).toBe(3001);
  expect(warnings).toEqual(['no room']);
});

/** One process, on a log whose events the test swaps. */
function watching(events: () => any[]) {
  const log = {
    async *read({ after = 0 }: any = {}) {
      for (const event of events()) if (event.position > after) yield { position: event.position, event };
    },
  };
  const bookkeeper = new Bookkeeper({ log, shelf: shelfIn(tempDir()) }, {} as any);
  return { bookkeeper, ledger: (shim = 'old') => bookkeeper.withLedger(shim, structuredClone) };
}

const summarised = async (history: History, shim: string) =>
  history.add(summarise(await ledgerOf(shim, () => history.events)));

test("a summary brings back a machine's last events, which expired unread and left no gap", async () => {
  const history = new History().start().shadow(1, 0, 'mismatch').start();
  for (const event of history.events.slice(0, 3)) event.store = 'gone';
  const own = (event: any) => (event.position <= 3 ? event : { ...event, position: event.position - 3 });
  const log = {
    async *read({ after = 0 }: any = {}) {
      for (const event of history.events.slice(Math.max(after, 3)))
        yield { position: event.position, event: own(event) };
    },
  };
  const bookkeeper = new Bookkeeper({ log, shelf: shelfIn(tempDir()) }, {} as any);
  await bookkeeper.update(['old']);
  history.add(summarise(await ledgerOf('old', () => history.events.map(own))));
  expect(await bookkeeper.withLedger('old', ({ disputes }) => disputes.byCall.size)).toBe(1);
});

test('the shared summary fills the gap of a shim that has none of its own', async () => {
  const history = new History().start().shadow(2);
  const { ledger } = watching(() => history.events.slice(2));
  await ledger('newer');
  await summarised(history, NO_SHIM);
  expect((await ledger('newer')).continuity.stores.get('here')?.seen).toEqual([[1, 6]]);
});

test('an event that comes between two readings reaches every ledger', async () => {
  const history = await summarised(new History().start().shadow(2), 'second');
  const { bookkeeper, ledger } = watching(() => {
    const events = history.events.slice(1);
    if (events.length === 5) history.shadow(1, 50, 'mismatch');
    return events;
  });
  await bookkeeper.update(['old', 'second']);
  expect((await ledger()).disputes.byCall.size).toBe(1);
});

test('an event that cannot be added up is not passed over at the next try', async () => {
  const history = new History().start();
  const { ledger } = watching(() => history.events);
  await ledger();
  history.isolation('failed').events.at(-1).pairs = undefined;
  await expect(ledger()).rejects.toThrow();
  await expect(ledger()).rejects.toThrow();
});
