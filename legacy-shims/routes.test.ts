import { expect, test } from 'vitest';
import { product, workspace } from '../testing/cutover.ts';
import { startNats } from '../testing/nats.ts';

test('a rollback on a machine that is cut off undoes a move that it has not heard of', async () => {
  const nats = await startNats();
  const config = {
    nats: { url: nats.url },
    products: { shop: product('postgres://127.0.0.1:1/shop') },
    legacy: { old: { command: 'false', product: 'shop' } },
  };
  const [one, other] = [workspace(config), workspace(config)];
  await one.succeed('route', 'old', 'unified', '--force', '--reason', 'A test.');
  await nats.stop();
  await other.succeed('route', 'old', 'legacy');
  await nats.start();
  expect((await other.events('mode')).map(({ to }) => to)).toEqual(['unified', 'legacy']);
  expect(await one.succeed('route', 'old', 'legacy')).toBe('old is already in legacy');
});
