import { beforeAll, expect, test, vi } from 'vitest';
import { onCleanup } from '../testing/cleanup.ts';
import { ownStream, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { natsSchema } from './nats-config.ts';
import { NatsLink } from './nats-link.ts';
import { pageAfter } from './stream-pages.ts';

let url: string;
beforeAll(async () => void ({ url } = await startNats()));

async function streamOf(count: number, size = 0) {
  const link = await NatsLink.open(natsSchema.parse(ownStream(url)));
  onCleanup(() => link.close());
  await link.stream();
  for (const _ of range(0, count))
    await link.manager.jetstream().publish(`${link.config.subjectPrefix}a`, Buffer.alloc(size));
  return link;
}

const positionsAfter = async (link: NatsLink, position: number) =>
  (await pageAfter(link, position)).map(({ seq }) => seq);

// A node that has just restarted starts a consumer at the end of its own copy, and counts only what that has.
test.each([
  ['nothing', 0],
  ['only earlier messages', 1],
  ['earlier messages too', 3],
])('a page is right though a copy that lags offers %s', async (_, num_pending) => {
  const link = await streamOf(4);
  const { consumers } = link.manager;
  const add = consumers.add.bind(consumers);
  vi.spyOn(consumers, 'add').mockImplementationOnce(async (stream, config) => ({
    ...(await add(stream, { ...config, opt_start_seq: 2 })),
    num_pending,
  }));
  expect(await positionsAfter(link, 2)).toEqual([3, 4]);
});

test('a page is empty at the end, also where the last messages were removed', async () => {
  const link = await streamOf(3);
  expect(await positionsAfter(link, 3)).toEqual([]);
  await link.manager.streams.deleteMessage(link.config.stream, 3);
  expect(await positionsAfter(link, 2)).toEqual([]);
});

test.each([
  [4, 900_000],
  [40, 100_000],
  [250, 30_000],
])('pages give all of %i messages of %i bytes, which are more than one fetch takes', async (count, size) => {
  const link = await streamOf(count, size);
  const read: number[] = [];
  while (read.length < count) read.push(...(await positionsAfter(link, read.length)));
  expect(read).toEqual(range(1, count + 1));
});
