import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { Objm } from '@nats-io/obj';
import { expect, test } from 'vitest';
import { digestOfText } from '../core/digest.ts';
import { onCleanup } from '../testing/cleanup.ts';
import { startNats } from '../testing/nats.ts';
import { TRICKLE_MS } from './blob-chunks.ts';
import { natsSchema } from './nats-config.ts';
import { NatsLink } from './nats-link.ts';
import { ABANDONED_MS, ObjectStorage } from './object-storage.ts';

const STREAM = 'OBJ_LAB_FILES';
const key = { owner: 'ann', id: 'a1' };
const bytes = randomBytes(1_000_000);
const facts = {
  name: 'a.bin',
  size: bytes.length,
  sha256: createHash('sha256').update(bytes).digest('base64url'),
  expiresAt: Date.now() + 3_600_000,
};

async function setUp(settings = {}) {
  const nats = await startNats();
  const config = natsSchema.parse({ url: nats.url, stream: 'LAB', ...settings });
  const warnings = [];
  function replica(clock = Date.now) {
    const storage = new ObjectStorage(config, clock, { warn: (fields) => warnings.push(fields) });
    onCleanup(() => storage.close());
    return storage;
  }
  const link = await NatsLink.open(config);
  onCleanup(() => link.close());
  return { nats, link, replica, warnings, messages: async () => (await link.find(STREAM)).state.messages };
}

/** Writes the bytes, and does something once the first 600,000 are taken. */
function write(storage, halfway = async () => {}, at = key) {
  async function* pieces() {
    yield bytes.subarray(0, 600_000);
    await halfway();
    yield bytes.subarray(600_000);
  }
  return storage.write(at, pieces(), () => facts);
}

test("NATS's own client lists and reads what was written", async () => {
  const { link, replica } = await setUp();
  await write(replica());
  const store = await new Objm(link.connection).open('LAB_FILES');
  const name = `${digestOfText('ann')}.a1`;
  expect(await store.list()).toMatchObject([{ name, size: bytes.length }]);
  expect(bytes.equals(await store.getBlob(name))).toBe(true);
});

test('the bucket asks for the configured replicas', async () => {
  const { replica, warnings } = await setUp({ replicas: 3 });
  await expect(write(replica())).rejects.toMatchObject({ code: 'unavailable' });
  expect(warnings[0].problem).toContain('replicas > 1 not supported');
});

test('a removal, an expiry and a failed write each leave no message', async () => {
  const { replica, messages } = await setUp();
  const storage = replica();
  await write(storage);
  await storage.remove(key);
  expect(await messages()).toBe(0);
  await expect(write(storage, () => Promise.reject(new Error('hung up')))).rejects.toThrow('hung up');
  expect(await messages()).toBe(0);
  await write(storage);
  await storage.close();
  await replica().sweep(facts.expiresAt);
  expect(await messages()).toBe(0);
});

test('a file of several hundred chunks is removed whole, and its neighbour stays', async () => {
  const { replica, messages } = await setUp();
  let now = 0;
  const storage = replica(() => (now += TRICKLE_MS));
  const drops = () => Readable.from(Array.from({ length: 600 }, () => Buffer.from('x')));
  const neighbour = { owner: 'ann', id: 'b2' };
  await Promise.all([key, neighbour].map((at) => storage.write(at, drops(), () => facts)));
  await storage.remove(key);
  expect(await messages()).toBe(602);
  expect(await buffer((await storage.find(neighbour)).read())).toHaveLength(600);
});

test('the chunks of a writer that is gone are swept by another, once they are old, and no whole file is', async () => {
  const { replica, messages } = await setUp();
  const [gone, other] = [replica(), replica()];
  await write(gone, undefined, { owner: 'ann', id: 'b2' });
  const whole = await messages();
  await expect(write(gone, () => gone.close())).rejects.toMatchObject({ code: 'unavailable' });
  await other.sweep(Date.now());
  expect([await messages(), await other.find(key)]).toEqual([whole + 2, undefined]);
  await other.sweep(Date.now() + ABANDONED_MS);
  expect(await messages()).toBe(whole);
});

test('a writer whose chunks were swept fails, rather than keep half a file', async () => {
  const { replica, messages } = await setUp();
  const sweep = () => replica().sweep(Date.now() + ABANDONED_MS);
  await expect(write(replica(), sweep)).rejects.toMatchObject({ code: 'unavailable' });
  expect(await messages()).toBe(0);
});

test('bytes that trickle reach NATS before a chunk is full', async () => {
  const { replica, messages } = await setUp();
  let now = 0;
  const storage = replica(() => now);
  const seen = [];
  async function* drops() {
    for (const wait of [0, TRICKLE_MS, 0]) {
      now += wait;
      yield Buffer.from('x');
      seen.push(await messages());
    }
  }
  await storage.write(key, drops(), () => facts);
  expect([seen, String(await buffer((await storage.find(key)).read()))]).toEqual([[0, 1, 1], 'xxx']);
});

test('a reader has nothing fetched ahead for it, and learns of a removal', async () => {
  const storage = (await setUp()).replica();
  await write(storage);
  const reader = (await storage.find(key)).read();
  await reader.next();
  await storage.remove(key);
  await expect(reader.next()).rejects.toMatchObject({ code: 'not_found' });
});

test('a write and a read that NATS leaves halfway both end as unavailable', async () => {
  const { nats, replica } = await setUp();
  const storage = replica();
  await write(storage);
  const reader = (await storage.find(key)).read();
  await reader.next();
  await expect(write(storage, nats.stop, { owner: 'ann', id: 'b2' })).rejects.toMatchObject({ code: 'unavailable' });
  await expect(reader.next()).rejects.toMatchObject({ code: 'unavailable' });
});

test('a full bucket refuses a write, and its files can still be read', async () => {
  const { link, replica, messages } = await setUp();
  const storage = replica();
  await write(storage);
  const whole = await messages();
  await link.manager.streams.update(STREAM, { max_bytes: 1_500_000 });
  await expect(write(storage, undefined, { owner: 'ann', id: 'b2' })).rejects.toMatchObject({ code: 'unavailable' });
  expect(await messages()).toBe(whole);
  expect(bytes.equals(await buffer((await storage.find(key)).read()))).toBe(true);
});
