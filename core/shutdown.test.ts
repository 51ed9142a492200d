import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Shutdown } from './shutdown.ts';

test('steps run once, in reverse, each after the last has finished', async () => {
  const [shutdown, done] = [new Shutdown(), [] as string[]];
  shutdown.defer(() => done.push('store'));
  shutdown.own({ close: () => nextTurn().then(() => done.push('server')) });
  await Promise.all([shutdown.close(), shutdown.close()]);
  expect(done).toEqual(['server', 'store']);
});

test('a step that fails stops no other, and every failure is thrown', async () => {
  const shutdown = new Shutdown();
  for (const name of ['store', 'server']) shutdown.defer(() => Promise.reject(name));
  await expect(shutdown.close()).rejects.toMatchObject({ errors: ['server', 'store'] });
});
