import { expect, test } from 'vitest';
import { Recurring } from './recurring.ts';

test('only what recurs is kept, no more than the limit, and one-offs push nothing out', () => {
  const cache = new Recurring<object>(2);
  const offer = (...keys: string[]) => keys.map((key) => cache.offer(key, { key }));
  const kept = () => [...'abcxyz'].filter((key) => cache.get(key));
  offer('a', 'a', 'b', 'b', 'x', 'y', 'z');
  expect(kept()).toEqual(['a', 'b']);
  offer('c', 'c', 'c');
  expect(kept()).toEqual(['b', 'c']);
});
