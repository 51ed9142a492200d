import { createHash, randomBytes } from 'node:crypto';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { natsSchema } from '../../streams/nats-config.ts';
import { openObjectStorage } from '../../streams/object-open.ts';
import { onCleanup, tempDir } from '../../testing/cleanup.ts';
import { startNats } from '../../testing/nats.ts';
import { filesSchema } from './config.ts';
import { idOf, URI_PREFIX } from './content.ts';
import { DiskStorage } from './storage.ts';
import { FileStore } from './store.ts';

let nats;
beforeAll(async () => {
  nats = await startNats();
});

const newStream = () => `S${randomBytes(4).toString('hex')}`;
const onNats = (stream = newStream()) =>
  openObjectStorage(natsSchema.parse({ url: nats.url, stream }), Date.now, console);
const onDisk = async () => new DiskStorage(tempDir(), console);

function storeOn(storage, quotas = {}, clock = Date.now) {
  const store = new FileStore(storage, filesSchema.parse(quotas), clock);
  onCleanup(() => store.close());
  const put = async (bytes, { owner = 'ann', ...stated } = {}) =>
    (await store.put(owner, { name: 'é 1.bin', ...stated, open: async () => Readable.from([Buffer.from(bytes)]) }))
      .file;
  const read = async ({ uri }, owner = 'ann') => buffer(await (await store.get(owner, uri)).open());
  /** An upload whose first bytes have been counted, and whose end is the test's to send. */
  async function start(first) {
    const rest = new PassThrough();
    let counted;
    const waiting = new Promise((resolve) => (counted = resolve));
    async function* bytes() {
      yield first;
      counted();
      yield* rest;
    }
    const done = store.put('ann', { name: 'a', open: async () => bytes() });
    await Promise.race([waiting, done]);
    return { end: (last) => (rest.end(last), done), fail: (error) => (rest.destroy(error), done) };
  }
  return { store, put, read, start };
}

const refusedAs = (code, work) => expect(work).rejects.toMatchObject({ code });

describe.each([
  ['on disk', onDisk],
  ['on NATS', onNats],
])('%s', (_, open) => {
  test.each([0, 1, 256 * 1024, 3_000_001])('a file of %i bytes comes back with its name and digest', async (size) => {
    const { store, put, read } = storeOn(open());
    const bytes = randomBytes(size);
    const file = await put(bytes);
    const sha256 = createHash('sha256').update(bytes).digest('base64url');
    expect(await store.get('ann', file.uri)).toMatchObject({ name: 'é 1.bin', size, sha256 });
    expect((await read(file)).equals(bytes)).toBe(true);
  });

  test('files that are written at once stay apart', async () => {
    const { put, read } = storeOn(open());
    const all = [1, 2, 3, 4].map(() => randomBytes(1_000_000));
    const files = await Promise.all(all.map((bytes) => put(bytes)));
    for (const [index, file] of files.entries()) expect((await read(file)).equals(all[index])).toBe(true);
  });

  test('only its owner finds or removes a file', async () => {
    const { store, put, read } = storeOn(open());
    const file = await put('mine');
    await refusedAs('not_found', read(file, 'bob'));
    await refusedAs('not_found', store.remove('bob', file.uri));
    expect(String(await read(file))).toBe('mine');
    await store.remove('ann', file.uri);
    await refusedAs('not_found', read(file));
  });

  test.each(['0'.repeat(32), '*', '>', '../a b', 'a'.repeat(9000)])('an unknown id is not found (%#)', async (id) => {
    await refusedAs('not_found', storeOn(open()).read({ uri: URI_PREFIX + id }));
  });

  test('a file with a wrong digest, or whose sender fails, takes no room', async () => {
    const { put, start } = storeOn(open(), { maxFiles: 1 });
    await refusedAs('invalid_file', put(randomBytes(600_000), { sha256: 'wrong' }));
    await expect((await start(randomBytes(600_000))).fail(new Error('hung up'))).rejects.toThrow('hung up');
    expect((await put('whole')).size).toBe(5);
  });

  test("stored files and those on their way share a caller's quota, and no other's", async () => {
    const { put, start } = storeOn(open(), { maxSize: 1000, maxFiles: 3 });
    const slow = await start(Buffer.alloc(300));
    await put(Buffer.alloc(600));
    await refusedAs('over_quota', put(Buffer.alloc(101)));
    await put(Buffer.alloc(100));
    await expect(put('')).rejects.toThrow('3 files');
    expect((await put(Buffer.alloc(1000), { owner: 'bob' })).size).toBe(1000);
    await refusedAs('over_quota', slow.end('x'));
  });

  test('uploads at once can fill a quota exactly', async () => {
    const { put } = storeOn(open(), { maxSize: 2000, maxFiles: 20 });
    expect(await Promise.all(Array.from({ length: 20 }, () => put(Buffer.alloc(100))))).toHaveLength(20);
    await refusedAs('over_quota', put(''));
  });

  test('a deletion gives its room to an upload that is under way', async () => {
    const { store, put, start } = storeOn(open(), { maxSize: 1000 });
    const { uri } = await put(Buffer.alloc(900));
    const slow = await start(Buffer.alloc(100));
    await store.remove('ann', uri);
    expect((await slow.end(Buffer.alloc(900))).file.size).toBe(1000);
  });

  test('an expired file is not found, and a sweep removes it alone', async () => {
    const storage = await open();
    let now = Date.now();
    const { put, read } = storeOn(storage, { expires: '1h' }, () => now);
    const old = await put('old');
    now += 3_600_000;
    const fresh = await put('fresh');
    await refusedAs('not_found', read(old));
    await storage.sweep(now);
    expect([...(await storage.sizes('ann'))]).toEqual([[idOf(fresh.uri), 5]]);
  });
});

describe('two replicas', () => {
  const pair = (quotas) => {
    const stream = newStream();
    return [storeOn(onNats(stream), quotas), storeOn(onNats(stream), quotas)];
  };

  test("each counts the other's files", async () => {
    const [a, b] = pair({ maxSize: 1000, maxFiles: 2 });
    await a.put(Buffer.alloc(600));
    await refusedAs('over_quota', b.start(Buffer.alloc(401)));
    await b.put(Buffer.alloc(400));
    await expect(a.put('')).rejects.toThrow('2 files');
  });

  test('where both gave away the same room, the later upload is refused at its end and not kept', async () => {
    const [a, b] = pair({ maxSize: 1000 });
    const [first, second] = [await a.start(Buffer.alloc(600)), await b.start(Buffer.alloc(600))];
    const { file } = await first.end();
    await refusedAs('over_quota', second.end());
    expect(await b.read(file)).toHaveLength(600);
    expect((await b.put(Buffer.alloc(400))).size).toBe(400);
  });
});
