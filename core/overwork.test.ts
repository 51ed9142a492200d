import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isOverworked } from './overwork.ts';

test('a thread is overworked after it has computed without a pause, and not after it has waited', async () => {
  await sleep(100);
  isOverworked();
  for (const end = performance.now() + 100; performance.now() < end; );
  expect(isOverworked()).toBe(true);
  await sleep(300);
  expect(isOverworked()).toBe(false);
});
