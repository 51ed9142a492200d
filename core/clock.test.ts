import { expect, test } from 'vitest';
import { describeDuration, duration } from './clock.ts';

test('lengths of time are read and written as people write them', () => {
  expect(['90d', '15m', '1.5 hours', '250ms'].map((text) => duration.parse(text))).toEqual([
    7_776_000_000, 900_000, 5_400_000, 250,
  ]);
  expect(describeDuration(7_776_000_000)).toBe('90 days');
});

test.each(['', '90', '0s', '-1d', 'soon', `${'9'.repeat(200)}d`])('"%s" is not a length of time', (text) => {
  expect(duration.safeParse(text).error?.message).toContain('not a length of time');
});
