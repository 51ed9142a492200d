import { expect, test, vi } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { callNumber, numbersOf, ownStream, plainClient, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';
import { EventStore } from './event-store.ts';
import { natsSchema } from './nats-config.ts';
import { NatsLink } from './nats-link.ts';
import { Shipper } from './shipper.ts';

test('a stream that is replaced between two bursts still gets every event', async () => {
  const { url } = await startNats();
  const config = natsSchema.parse(ownStream(url));
  const [store, link] = [new EventStore(tempDir()), await NatsLink.open(config)];
  onCleanup(() => link.close().finally(() => store.close()));
  const numbers = range(1, 2001);
  store.commit(numbers.map((number) => JSON.stringify({ id: `w-${number}`, ...callNumber(number) })));

  const { streams } = link.manager;
  const getMessage = streams.getMessage.bind(streams);
  vi.spyOn(streams, 'getMessage').mockImplementationOnce(async (...asked) => {
    const message = await getMessage(...asked);
    await streams.delete(config.stream);
    await link.stream();
    return message;
  });
  const warn = vi.fn();
  await new Shipper(store, config, { warn }).catchUp(link);

  const stored = numbersOf(await (await plainClient(url)).stored(config.stream));
  expect(stored.sort((one, other) => one - other)).toEqual(numbers);
  expect(warn).toHaveBeenCalledOnce();
});
