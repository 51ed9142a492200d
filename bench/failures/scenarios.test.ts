import { afterEach, expect, test } from 'vitest';
import { cleanUp } from '../../testing/cleanup.ts';
import { scenarios } from './scenarios.ts';

afterEach(cleanUp);

test.each(Object.keys(scenarios))('the promise holds in the quick form of %s', async (name) => {
  const { counts, holds } = await scenarios[name]!(true);
  expect(holds, JSON.stringify(counts)).toBe(true);
});
