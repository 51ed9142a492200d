import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tempDir } from '../testing/cleanup.ts';
import { openLog, ownStream, plainClient, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { shelfIn } from './shelf.ts';

let url: string;
beforeAll(async () => void ({ url } = await startNats()));

const SIZE = 3 * 1024 * 1024;

describe.each([
  ['the embedded shelf', () => ({})],
  ['the shelf on NATS', () => ({ nats: ownStream(url) })],
])('%s', (_, settings) => {
  test('has nothing at first, and then one whole value of those that were put together', async () => {
    const { shelf } = await openLog(settings());
    expect(await shelf.get('a')).toBeUndefined();
    await Promise.all(range(1, 5).map((n) => shelf.put('a', Buffer.alloc(SIZE, n))));
    const kept = Buffer.from((await shelf.get('a'))!);
    expect(kept.equals(Buffer.alloc(SIZE, kept[0]))).toBe(true);
    await shelf.put('a', Buffer.from('later'));
    expect(String(await shelf.get('a'))).toBe('later');
    expect(await shelf.get('b')).toBeUndefined();
  });
});

test('a put that fails leaves no draft on the disk', async () => {
  const folder = tempDir();
  mkdirSync(join(folder, 'a'));
  await expect(shelfIn(folder).put('a', Buffer.from('x'))).rejects.toThrow();
  expect(readdirSync(folder)).toEqual(['a']);
});

test('on NATS, every machine sees it, and puts that overlap leave nothing behind', async () => {
  const nats = ownStream(url);
  const machines = await Promise.all(range(0, 3).map(() => openLog({ nats })));
  for (const _ of range(0, 2)) await Promise.all(machines.map(({ shelf }) => shelf.put('a', Buffer.alloc(SIZE))));
  expect((await (await openLog({ nats })).shelf.get('a'))?.length).toBe(SIZE);
  const { state, config } = await (await plainClient(url)).manager.streams.info(`OBJ_${nats.stream}_CHECKPOINTS`);
  expect(state.bytes).toBeLessThan(1.1 * SIZE);
  expect(config.max_age).toBe(30 * 86_400e9);
});
