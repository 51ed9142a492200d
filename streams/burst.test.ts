import { beforeAll, expect, test } from 'vitest';
import { onCleanup } from '../testing/cleanup.ts';
import { callNumber, numbersOf, ownStream, plainClient, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { sendBurst } from './burst.ts';
import { natsSchema } from './nats-config.ts';
import { NatsLink } from './nats-link.ts';

let url: string;

beforeAll(async () => {
  url = (await startNats()).url;
});

async function emptyStream() {
  const link = await NatsLink.open(natsSchema.parse(ownStream(url)));
  onCleanup(() => link.close());
  await link.stream();
  const client = await plainClient(url);
  const eventAt = (position: number) => ({
    position,
    json: JSON.stringify({ id: `w-${position}`, ...callNumber(position) }),
  });
  return {
    send: (positions: number[], careful = false) => sendBurst(link, positions.map(eventAt), 100_000, careful),
    stored: async () => numbersOf(await client.stored(link.config.stream)),
  };
}

test.each([1, 2, 3, 50])('a burst of %i into an undisturbed stream counts them all', async (length) => {
  const { send, stored } = await emptyStream();
  const positions = range(1, length + 1);
  expect(await send(positions)).toEqual({
    count: length,
    cursor: { position: length, id: `w-${length}`, sequence: length },
  });
  expect(await stored()).toEqual(positions);
});

// A stream that was restored from a backup just as a burst left holds that burst, and not the events before it.
test.each([
  ['ends among the later events', 6],
  ['goes on past them', 7],
])('shipping again never steps over a gap, where the burst %s', async (_, last) => {
  const { send, stored } = await emptyStream();
  await send([1, 2]);
  await send([5, 6]);
  for (let position = 0, careful = false; position < last;) {
    const { count } = await send(range(position + 1, last + 1), careful);
    position += count;
    careful = position < last;
  }
  expect((await stored()).sort()).toEqual(range(1, last + 1));
});
