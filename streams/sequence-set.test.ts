import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addSequence, type Ranges } from './sequence-set.ts';

test('says what a set would say, and keeps one range for each run of numbers', async () => {
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 30 }), { size: 'medium' }), (numbers) => {
    const [ranges, set] = [[] as Ranges, new Set<number>()];
    for (const seq of numbers) {
      expect(addSequence(ranges, seq)).toBe(!set.has(seq));
      set.add(seq);
    }
    const sorted = [...set].sort((one, other) => one - other);
    expect(ranges.map(([first]) => first)).toEqual(sorted.filter((seq) => !set.has(seq - 1)));
    expect(ranges.map(([, last]) => last)).toEqual(sorted.filter((seq) => !set.has(seq + 1)));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
