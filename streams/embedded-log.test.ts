import { expect, test } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { appendCalls, numbersOf, openLog, range, readEvents } from '../testing/event-logs.ts';
import { EmbeddedLog } from './embedded-log.ts';
import { EventStore } from './event-store.ts';

function openStore(dataDir = tempDir()) {
  const store = new EventStore(dataDir);
  onCleanup(() => store.close());
  return store;
}

test.each([
  ['full', 'max_page_count = 1', 'max_page_count = 100000'],
  ['unwritable', 'query_only = on', 'query_only = off'],
])('a store that is %s refuses work, and recovers with no gap', async (_, fault, repair) => {
  const store = openStore();
  const log = new EmbeddedLog(store);
  onCleanup(() => log.close());
  const large = 'x'.repeat(50_000);
  await appendCalls(log, [1]);
  store.sqlite.exec(`pragma ${fault}`);
  await expect(appendCalls(log, [large])).rejects.toMatchObject({ code: 'log_unavailable' });
  expect(() => log.assertWritable()).toThrow('cannot be written');
  store.sqlite.exec(`pragma ${repair}`);
  log.assertWritable();
  await appendCalls(log, [3]);
  const events = await readEvents(log);
  expect(events.map(({ seq }) => seq)).toEqual(range(1, 5));
  expect(numbersOf(events)).toEqual([1, large, 3]);
});

test('a file or an event of a newer format is refused', async () => {
  const { log, dataDir } = await openLog();
  const store = openStore(dataDir);
  store.commit(['{"v":2}']);
  await expect(readEvents(log)).rejects.toThrow('version 2');
  store.sqlite.exec('pragma user_version = 99');
  await expect(openLog({ dataDir })).rejects.toThrow('newer release');
});

test('a page of large events is short', () => {
  const store = openStore();
  store.commit([...range(0, 5).map(() => 'x'.repeat(300_000)), 'x'.repeat(2_000_000), 'x']);
  const page = (start) => store.after(start, 500).map(({ position }) => position);
  expect([page(0), page(4), page(5), page(6)]).toEqual([[1, 2, 3], [5], [6], [7]]);
});

test('no position is given twice, however much is trimmed and whoever commits next', async () => {
  const dataDir = tempDir();
  const store = openStore(dataDir);
  store.commit(['{}', '{}', '{}']);
  await store.trimmable().trim(100);
  openStore(dataDir).commit(['{}']);
  expect(store.after(0, 500).map(({ position }) => position)).toEqual([3, 4]);
});
