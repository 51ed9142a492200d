import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { DiscardPolicy } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { beforeAll, expect, test } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import {
  appendCalls,
  callNumber,
  numbersOf,
  openLog,
  ownStream,
  plainClient,
  range,
  readEvents,
} from '../testing/event-logs.ts';
import { natsBinary, startNats } from '../testing/nats.ts';
import { freePort, loopback, startServerProcess } from '../testing/server-process.ts';
import { EventStore } from './event-store.ts';
import { natsSchema } from './nats-config.ts';
import { ShippingCursor, START } from './shipping-cursor.ts';

let url: string;
let plain: Awaited<ReturnType<typeof plainClient>>;
beforeAll(async () => {
  ({ url } = await startNats());
  plain = await plainClient(url);
});

const storedNumbers = async ({ stream }: { stream: string }) => numbersOf(await plain.stored(stream));

function cursorOf(dataDir: string, { stream }: { stream: string }) {
  const store = new EventStore(dataDir);
  onCleanup(() => store.close());
  return new ShippingCursor(store.sqlite, stream);
}

test('any name is one token of the subject, and a plain name is itself', async () => {
  const { log, close } = await openLog({ nats: { url } });
  const tools = ['list_tables', 'produção', 'a.b *>\r\n', '', '_', '%', '.'.repeat(5000)];
  await Promise.all(tools.map((tool) => log.append(callNumber(0, { tool }))));
  await log.append(callNumber(0, { product: null }));
  await close();
  expect((await plain.stored('CUTOVER')).map(({ subject }) => subject)).toEqual([
    'cutover.heartbeat._._',
    ...['list_tables', 'produção', 'a%2Eb%20%2A%3E%0D%0A', '%', '%5F', '%25'].map(
      (tool) => `cutover.call.shop.${tool}`,
    ),
    expect.stringMatching(/^cutover\.call\.shop\.~[0-9a-f]{32}$/),
    'cutover.call._.query',
    'cutover.heartbeat._._',
  ]);
  expect((await readEvents((await openLog({ nats: { url } })).log)).slice(1, -2).map(({ tool }) => tool)).toEqual(
    tools,
  );
});

test('events from before NATS was configured are shipped, past the lease of a killed process', async () => {
  const nats = ownStream(url);
  const { log: earlier, dataDir } = await openLog();
  await appendCalls(earlier, [1, 2]);
  expect([cursorOf(dataDir, nats).lease(), cursorOf(dataDir, nats).lease()]).toEqual([true, false]);
  const { log, close } = await openLog({ dataDir, nats });
  await appendCalls(log, [3]);
  await close();
  expect(await storedNumbers(nats)).toEqual([1, 2, 3]);
});

test('machines of several processes fill one stream, each event once and each writer in order', async () => {
  const nats = ownStream(url);
  const writers = await Promise.all(
    [tempDir(), tempDir(), tempDir()].flatMap((dataDir) => [openLog({ dataDir, nats }), openLog({ dataDir, nats })]),
  );
  const noise = setInterval(() => plain.connection.publish(`${nats.subjectPrefix}noise`, '{}'), 2);
  onCleanup(() => clearInterval(noise));
  await Promise.all(writers.map(({ log }) => appendCalls(log, range(0, 400)).then(() => readEvents(log))));
  clearInterval(noise);
  const stored = (await plain.stored(nats.stream)).filter(({ writer }) => writer);
  const ids = [...new Set(stored.map(({ writer }) => writer))];
  expect(ids.map((id) => numbersOf(stored.filter(({ writer }) => writer === id)))).toEqual(
    writers.map(() => range(0, 400)),
  );
  expect(await readEvents(writers[0]!.log)).toHaveLength(stored.length);
});

test('no event overtakes one that the stream refused', async () => {
  const nats = ownStream(url);
  const subjects = [`${nats.subjectPrefix}>`];
  await plain.manager.streams.add({ name: nats.stream, subjects, max_bytes: 5000, discard: DiscardPolicy.New });
  const { log } = await openLog({ nats });
  const values = [1, 'x'.repeat(6000), 3];
  await appendCalls(log, values);
  await expect(readEvents(log)).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('bytes'),
  });
  expect(await storedNumbers(nats)).toEqual([1]);
  await plain.manager.streams.update(nats.stream, { max_bytes: -1 });
  expect(numbersOf(await readEvents(log))).toEqual(values);
});

test('a stream that was deleted, or replaced by a longer one, is filled again', async () => {
  const nats = ownStream(url);
  const { log } = await openLog({ nats });
  await appendCalls(log, [1, 2]);
  await readEvents(log);
  await plain.manager.streams.delete(nats.stream);
  await appendCalls(log, [3]);
  await expect.poll(() => storedNumbers(nats)).toEqual([1, 2, 3]);

  await plain.manager.streams.delete(nats.stream);
  const other = await openLog({ nats });
  await appendCalls(other.log, range(10, 19));
  await other.close();
  expect(numbersOf(await readEvents(log)).sort((a, b) => a - b)).toEqual([1, 2, 3, ...range(10, 19)]);
});

test("duplicates that outlast NATS's window are read once, also after a position", async () => {
  const nats = ownStream(url);
  await plain.manager.streams.add({
    name: nats.stream,
    subjects: [`${nats.subjectPrefix}>`],
    duplicate_window: nanos(100),
  });
  const { log, dataDir } = await openLog({ nats });
  await appendCalls(log, [1, 2]);
  const { position } = (await readEvents(log)).at(-1);
  const cursor = cursorOf(dataDir, nats);
  await expect
    .poll(() => (cursor.move(cursor.get(), START), storedNumbers(nats)), { interval: 300 })
    .toSatisfy((all: any) => all.length >= 4);
  await appendCalls(log, [3]);
  expect(numbersOf(await readEvents(log))).toEqual([1, 2, 3]);
  expect(numbersOf(await readEvents(log, { after: position }))).toEqual([3]);
});

test('foreign messages are skipped with a warning, and an event of a later version is refused', async () => {
  const nats = ownStream(url);
  const { log, notes } = await openLog({ nats });
  await readEvents(log);
  const publish = (data: string | Uint8Array, msgID?: string) =>
    plain.manager.jetstream().publish(`${nats.subjectPrefix}call.a.b`, data, { msgID });
  const envelope = { v: 1, id: 'w-1', at: '2026-01-01T00:00:00.000Z', writer: 'w', seq: 1, type: 'call' };
  for (const data of ['', 'null', '[]', '{', '{"v":2}', new Uint8Array([255]), JSON.stringify(envelope)])
    await publish(data);
  await appendCalls(log, [1]);
  expect((await readEvents(log)).map(({ type }) => type)).toEqual(['heartbeat', 'call']);
  expect(notes).toEqual([expect.stringContaining('not events')]);
  await publish(JSON.stringify({ ...envelope, v: 2 }), 'w-1');
  await expect(readEvents(log)).rejects.toThrow('version 2');
});

test('an outage at start-up or later fails reads but no append, and a follower misses nothing', async () => {
  const server = await startNats();
  await server.stop();
  const { log, notes } = await openLog({ nats: { url: server.url } });
  await appendCalls(log, [1]);
  await expect(readEvents(log)).rejects.toMatchObject({ code: 'unavailable' });
  await expect.poll(() => notes).toEqual([expect.stringContaining('ECONNREFUSED')]);
  await server.start();
  const [stop, seen] = [new AbortController(), []];
  const following = readEvents(log, { follow: stop.signal }, seen);
  await expect.poll(() => numbersOf(seen)).toEqual([1]);
  await server.stop();
  await appendCalls(log, [2]);
  await server.start();
  await expect.poll(() => numbersOf(seen)).toEqual([1, 2]);
  stop.abort();
  await following;
  expect(numbersOf(await (await plainClient(server.url)).stored('CUTOVER'))).toEqual([1, 2]);
});

test('closing the log ends a read that is under way, which would keep the process alive', async () => {
  const { log, close } = await openLog({ nats: ownStream(url) });
  await appendCalls(
    log,
    range(0, 4).map(() => 'x'.repeat(900_000)),
  );
  const reader = log.read()[Symbol.asyncIterator]();
  await reader.next();
  await close();
  await expect(Promise.all(range(0, 5).map(() => reader.next()))).rejects.toMatchObject({ code: 'cancelled' });
});

test('a server that accepts and says nothing is given up on, and no socket stays open', async () => {
  const silent = createServer((socket) => socket.resume()).listen(0, loopback);
  await once(silent, 'listening');
  const { log, close } = await openLog({ nats: { url: `${loopback}:${(silent.address() as AddressInfo).port}` } });
  await appendCalls(log, [1]);
  await Promise.all([expect(readEvents(log)).rejects.toThrow('no answer'), close()]);
  await once(silent.close(), 'close');
});

test.each([
  [['--user', 'app', '--pass', 'p@ss/w,rd'], 'app:p%40ss%2Fw%2Crd'],
  [['--auth', 'open-sesame'], 'open-sesame'],
])('credentials in the URL work, and wrong ones reach no message: %s', async (flags, credentials) => {
  const port = String(await freePort());
  const command = [natsBinary(), '-js', '--store_dir', tempDir(), '--addr', loopback, '--port', port, ...flags];
  await startServerProcess({ command, ready: /Server is ready/, stopSignal: 'SIGINT' });
  const { log } = await openLog({ nats: { url: `nats://${credentials}@${loopback}:${port}` } });
  await appendCalls(log, [1]);
  expect(numbersOf(await readEvents(log))).toEqual([1]);

  const wrong = await openLog({ nats: { url: `nats://${credentials}-wrong@${loopback}:${port}` } });
  await appendCalls(wrong.log, [1]);
  const error = await readEvents(wrong.log).catch(JSON.stringify);
  await wrong.close();
  for (const text of [error, wrong.notes.join()]) {
    expect(text).toMatch(/Authorization/i);
    expect(text).not.toContain('wrong');
  }
});

test.each(['', 'http://localhost', 'nats://app:123/hunter2@localhost', 'nats://app:hunter2%@localhost'])(
  'the URL "%s" is refused without being quoted',
  (written) => {
    const { error } = natsSchema.safeParse({ url: written });
    expect(error?.message).toContain('must be nats://');
    expect(error?.message).not.toContain('hunter2');
  },
);
