import { expect, test, vi } from 'vitest';
import { ShadowQueue } from './shadow-queue.ts';

function queueOf(limits: object) {
  const seen = { dropped: 0, errors: 0 };
  const queue = new ShadowQueue({
    limits: { concurrency: 1, maxCalls: 100, maxBytes: 100, drainMs: 5000, ...limits },
    onDropped: async (count) => void (seen.dropped += count),
    onError: () => void seen.errors++,
  });
  return { queue, seen };
}

test.each([{ maxCalls: 3 }, { maxBytes: 35 }])(
  'what does not fit in %o is counted, and the rest is drained',
  async (limits) => {
    const { queue, seen } = queueOf(limits);
    const job = vi.fn(async () => {});
    for (let offered = 0; offered < 10; offered++) queue.offer(10, job);
    expect(job).not.toHaveBeenCalled();
    await queue.close();
    expect([job.mock.calls.length, seen.dropped]).toEqual([3, 7]);
  },
);

test('jobs that hang do not hold up a shutdown, and are counted once', async () => {
  const { queue, seen } = queueOf({ drainMs: 50 });
  for (let offered = 0; offered < 4; offered++) queue.offer(1, () => new Promise(() => {}));
  await queue.close();
  expect(seen).toEqual({ dropped: 4, errors: 0 });
});

test('a job that fails is counted without waiting for a shutdown', async () => {
  const { queue, seen } = queueOf({});
  queue.offer(1, () => Promise.reject(new Error('no')));
  await vi.waitFor(() => expect(seen).toEqual({ dropped: 1, errors: 1 }), 5000);
});
