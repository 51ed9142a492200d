import { setFlagsFromString } from 'node:v8';
import { expect, test, vi } from 'vitest';
import { allowOptimising, tuneV8 } from './v8-flags.ts';

vi.mock('node:v8');

test('a program that only imports us keeps its flags, and ours stops optimising again after a failure', async () => {
  await import('../unified-server/sql-guard/parse.ts');
  expect(setFlagsFromString).not.toHaveBeenCalled();

  tuneV8();
  expect(() => allowOptimising(() => JSON.parse(''))).toThrow();
  expect(setFlagsFromString.mock.calls.slice(-2).join()).toBe('--wasm-tier-up-filter=-1,--wasm-tier-up-filter=0');
});
