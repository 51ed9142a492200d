import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { CutoverError } from '../core/errors.ts';
import { defaultPreset } from '../legacy-shims/presets/default.ts';
import { range } from '../testing/event-logs.ts';
import { textResult } from '../unified-server/mcp/tool-source.ts';
import { Bench } from './bench.ts';
import { CallCheck } from './call-check.ts';
import { type Pace, replay } from './replay.ts';

type Wait = (side: string, n: number) => Promise<unknown>;

/** Replays so many calls. A side answers once `wait` has ended, and the two disagree on every seventh call. */
async function resultsOf(count: number, wait: Wait, pace: Pace, signal = new AbortController().signal) {
  const side = (name: string) => async (call: any) => {
    await wait(name, call.arguments.n);
    const differs = name === 'candidate' && call.arguments.n % 7 === 3;
    return { result: textResult(differs ? 'other' : `answer ${call.arguments.n}`), outcome: 'ok' as const };
  };
  const offered = new CallCheck([
    { name: 'get', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } },
  ]);
  const sides: any = { format: defaultPreset, offered, legacy: side('legacy'), candidate: side('candidate') };
  const items = range(0, count).map((n) => ({ from: 'file' as const, call: { tool: 'get', arguments: { n } } }));
  const results = [];
  for await (const result of replay(items, new Bench({ sides }), signal, pace))
    results.push([result.arguments?.n, result.verdict]);
  return results;
}

/** How many calls each side ran at once. */
async function replayed(count: number, wait: Wait, rate?: number) {
  const now: Record<string, number> = { legacy: 0, candidate: 0, both: 0 };
  const most = { ...now };
  const counting: Wait = async (side, n) => {
    for (const key of [side, 'both']) most[key] = Math.max(most[key]!, ++now[key]!);
    await wait(side, n);
    for (const key of [side, 'both']) now[key]!--;
  };
  const results = await resultsOf(count, counting, { concurrency: 2, rate });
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

test('under a rate no call waits for a side, so none is sent in a burst after a stall', async () => {
  expect((await replayed(20, () => sleep(5), 1e6)).both).toBe(2);
});

test("legacy's second answer is fetched before the first of any call that waits", async () => {
  const asked: number[] = [];
  const slowLegacy: Wait = async (side, n) => side === 'legacy' && asked.push(n) && sleep(1);
  await resultsOf(7, slowLegacy, { concurrency: 1 });
  expect(asked).toEqual([0, 1, 2, 3, 4, 3, 5, 6]);
});

test('after an interrupt, calls that waited for a side are not sent', async () => {
  const interrupt = new AbortController();
  const asked: string[] = [];
  const wait: Wait = async (side, n) => asked.push(`${side} ${n}`) && nextTurn().then(() => interrupt.abort());
  await expect(resultsOf(9, wait, { concurrency: 1 }, interrupt.signal)).rejects.toMatchObject({ code: 'cancelled' });
  expect(asked).toEqual(['legacy 0']);
});

test('an outage stops every call at once, even behind an earlier one, and is what the replay reports', async () => {
  const asked: string[] = [];
  const wait: Wait = async (side, n) => {
    asked.push(`${side} ${n}`);
    await nextTurn();
    if (n === 1) throw new CutoverError('unavailable', 'It is down.', '');
    await nextTurn();
  };
  await expect(resultsOf(9, wait, { concurrency: 2 })).rejects.toMatchObject({ code: 'unavailable' });
  expect(asked).toEqual(['legacy 0', 'legacy 1']);
});
