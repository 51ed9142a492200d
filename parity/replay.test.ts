import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { range } from '../testing/event-logs.ts';
import { textResult } from '../unified-server/mcp/tool-source.ts';
import { Bench } from './bench.ts';
import { CallCheck } from './call-check.ts';
import { replay } from './replay.ts';

/** Replays so many calls, and counts how many each side runs at once. A side answers once `wait` has ended. */
async function replayed(count: number, wait: (side: string, n: number) => Promise<unknown>) {
  const now = { legacy: 0, candidate: 0, both: 0 };
  const most = { ...now };
  const side = (name: 'legacy' | 'candidate') => async (call: any) => {
    for (const key of [name, 'both'] as const) most[key] = Math.max(most[key], ++now[key]);
    await wait(name, call.arguments.n);
    for (const key of [name, 'both'] as const) now[key]--;
    const differs = name === 'candidate' && call.arguments.n % 7 === 3;
    return { result: textResult(differs ? 'other' : `answer ${call.arguments.n}`), outcome: 'ok' as const };
  };
  const offered = new CallCheck([
    { name: 'get', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } },
  ]);
  const sides: any = { format: defaultPreset, offered, legacy: side('legacy'), candidate: side('candidate') };
  const items = range(0, count).map((n) => ({ from: 'file' as const, call: { tool: 'get', arguments: { n } } }));
  const results = [];
  for await (const result of replay(items, new Bench({ sides }), new AbortController().signal, { concurrency: 2 }))
    results.push([result.arguments?.n, result.verdict]);
  expect(results).toEqual(range(0, count).map((n) => [n, n % 7 === 3 ? 'mismatch' : 'match']));
  return most;
}

test('both sides work together, and neither runs more calls than the concurrency', async () => {
  expect(await replayed(40, () => nextTurn())).toEqual({ legacy: 2, candidate: 2, both: 4 });
});

test('a slow call holds up no later one, and the results keep their order', async () => {
  let release: (value?: unknown) => void;
  const lastHasRun = new Promise((resolve) => (release = resolve));
  await replayed(100, async (side, n) => (n === 0 ? lastHasRun : n === 99 && side === 'candidate' && release()));
});
