import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { compute } from '../testing/compute.ts';
import { asOwnStep, backlogMs, gather, isComputing, isOverworked } from './overwork.ts';

async function overwork(ms = 100) {
  await sleep(150);
  isOverworked();
  compute(ms);
}

test('a thread is overworked after it has computed without a pause, and not after it has waited', async () => {
  await overwork();
  expect(isOverworked()).toBe(true);
  await sleep(300);
  expect([isOverworked(), isComputing()]).toEqual([false, false]);
});

test('a burst is noticed within 20 ms, and outlasts a short wait', () =>
  // A busy machine can make the wait a long one.
  vi.waitFor(async () => {
    await overwork(20);
    expect(isOverworked()).toBe(true);
    await sleep(18);
    compute(40);
    expect(isOverworked()).toBe(true);
  }, 10_000));

test.each([
  [90, true],
  [30, false],
])('an overworked thread that had the processor for %i%% of the time is computing: %s', async (share, expected) => {
  const usage = vi.spyOn(process, 'cpuUsage');
  usage.mockImplementation(() => ({ user: performance.now() * 10 * share, system: 0 }));
  await overwork();
  const seen = [isOverworked(), isComputing()];
  usage.mockRestore();
  expect(seen).toEqual([true, expected]);
});

test('callers wait for the end of the turn only while the thread is overworked, and keep their order', async () => {
  const steps = [];
  async function call(name) {
    await gather();
    for (const step of [1, 2]) await steps.push(name + step);
  }
  await overwork();
  const calls = [call('a'), nextTurn().then(() => steps.push('next'))];
  for (let tick = 0; tick < 10; tick++) await tick;
  await Promise.all([...calls, call('b')]);
  expect(steps).toEqual(['a1', 'b1', 'a2', 'b2', 'next']);
  await sleep(300);
  expect(gather()).toBeUndefined();
});

test('calls that go on together do a step of its own back to back, and each gets its own result or error', async () => {
  const steps = [];
  async function call(name) {
    steps.push(`${name} before`);
    const result = await asOwnStep(() => steps.push(name) && JSON.parse(name));
    steps.push(`${name} after`);
    return result;
  }
  const [one, broken, two] = await Promise.allSettled(['1', '{', '2'].map(call));
  expect(steps).toEqual(['1 before', '{ before', '2 before', '1', '{', '2', '1 after', '2 after']);
  expect([one.value, broken.reason.name, two.value]).toEqual([1, 'SyntaxError', 2]);
});

test('the backlog is the work of this turn and the last, and none once the thread has rested', async () => {
  await overwork();
  isOverworked();
  const starts = [];
  for (let turn = 0; turn < 4; turn++) {
    await nextTurn();
    starts.push(performance.now());
    compute(20);
  }
  const backlog = backlogMs(0);
  expect(backlog).toBeGreaterThan(39);
  expect(backlog).toBeLessThan(performance.now() - starts[1] - 19);
  await sleep(300);
  await nextTurn();
  compute(20);
  expect(backlogMs(0)).toBe(0);
});
