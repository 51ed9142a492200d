import { afterEach, describe, expect, test, vi } from 'vitest';
import { Peer } from './peer.ts';

afterEach(() => vi.useRealTimers());

/** A shared server without streams of its own for calls, whose every message the test writes. */
async function sharedServer(send = async (_: any) => {}) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  let say!: (message: any) => void;
  const wire = { start: async ({ received }: any) => void (say = received), send, close: async () => {} };
  const peer = new Peer(wire, { silenceMs: 1000, inputMs: 1000, maxAnswerBytes: 1000 }, { noticed() {}, lost() {} });
  await peer.start();
  const reached: unknown[] = [];
  const call = (name: string, caller: unknown = name, signal?: AbortSignal) => {
    const hear = () => new Promise(() => reached.push(caller));
    const back = { caller, params: {}, capabilities: { elicitation: {} }, notify: hear, ask: hear };
    return peer.request('tools/call', { name }, { principal: { name }, back, signal } as any).catch(() => {});
  };
  return { say, call, reached };
}

describe.each([
  ['a question', { id: 'q', method: 'elicitation/create' }],
  ['a log message', { method: 'notifications/message' }],
])('%s', (_, late) => {
  test.each(['cancelled', 'timed out', 'cut off'])('of a call that was %s never reaches another token', async (end) => {
    const { say, call, reached } = await sharedServer(async ({ id }) => {
      if (end === 'cut off' && id === 1) throw new Error('The line broke.');
    });
    const stopping = new AbortController();
    void call('ann', 'ann', stopping.signal);
    if (end === 'cancelled') stopping.abort();
    await vi.advanceTimersByTimeAsync(3_600_000);
    void call('bob');
    say(late);
    expect(reached).toEqual([]);
  });

  test('of an unanswered call never reaches another caller behind the same gateway', async () => {
    const { say, call, reached } = await sharedServer();
    void call('gateway', {});
    await vi.advanceTimersByTimeAsync(3_600_000);
    void call('gateway', {});
    say(late);
    expect(reached).toEqual([]);
  });

  test('passes again to a later session of the same token, and to others once the call is answered', async () => {
    const { say, call, reached } = await sharedServer();
    void call('ann');
    await vi.advanceTimersByTimeAsync(60_000);
    void call('ann', 'ann again');
    say(late);
    for (const id of [1, 2]) say({ id, result: {} });
    void call('bob');
    say(late);
    expect(reached).toEqual(['ann again', 'bob']);
  });

  test('of a server that has sent one between calls reaches no second token', async () => {
    const { say, call, reached } = await sharedServer();
    for (const [index, name] of ['ann', 'ann', 'bob'].entries()) {
      void call(name);
      say(late);
      say({ id: index + 1, result: {} });
      say(late);
    }
    expect(reached).toEqual(['ann', 'ann']);
  });
});
