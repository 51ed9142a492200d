import { expect, test } from 'vitest';
import { Pace } from './pace.ts';

const times = (count, ...lengths) => Array(count).fill(lengths).flat();

test.each([
  ['99 quick ones', times(99, 9), false],
  ['100 quick ones', times(100, 9), true],
  ['a stall that two of many met', [...times(200, 1), 30, 30], true],
  ['one slow one after many quick ones', [...times(5000, 1), 50], false],
  ['six late ones after many quick ones', [...times(5000, 1), ...times(6, 10)], false],
  ['one late one in ten, for long', [...times(200, 1), ...times(50, 10, ...times(9, 1))], false],
  ['100 quick ones after many late ones', [...times(5000, 10), ...times(100, 1)], true],
])('after %s', (_, lengths, isQuick) => {
  const pace = new Pace();
  for (const ms of lengths) pace.succeeded(ms);
  expect(pace.isQuick).toBe(isQuick);
  pace.failed();
  expect(pace.isQuick).toBe(false);
});
