import { describe, expect, test } from 'vitest';
import { fixture, gatewayTo } from '../../testing/passthrough.ts';

const REFUSED = Array(3).fill(expect.stringContaining('perCaller'));

async function behindGateway(kind: string, settings = {}) {
  return gatewayTo(await (await gatewayTo(await fixture(kind))).entry(), settings);
}

describe.each([
  ['on stdio', async () => gatewayTo(await fixture('2025 stdio'))],
  ['on legacy SSE', async () => gatewayTo(await fixture('2025 sse'))],
  ['behind another gateway', () => behindGateway('2025 stdio')],
  ['behind a gateway that each caller has a connection to', () => behindGateway('2025 stdio', { perCaller: true })],
])('what a shared server %s says after it has answered', (_, open) => {
  test('never reaches another token', async () => {
    const { join } = await open();
    const [ann, bob] = [await join('2025 http', 'ann'), await join('2025 http', 'bob')];
    await ann.call('postpone', { message: 'For ann' });
    const { json } = await bob.call('resume');
    expect([bob.asked, bob.hearing('/message')]).toEqual([[], []]);
    expect(json).toEqual(REFUSED);
  });

  test('reaches its only token', async () => {
    const ann = await (await open()).join('2025 http', 'ann');
    await ann.call('postpone', { message: 'For ann' });
    await ann.call('resume');
    expect(ann.asked).toHaveLength(2);
    expect(ann.hearing('/message')).toMatchObject([{ data: 'For ann' }]);
  });
});

test('a token that has only subscribed counts as a user of a shared server', async () => {
  const { join } = await gatewayTo(await fixture('2025 stdio'));
  const [ann, bob] = [await join('2025 http', 'ann'), await join('2025 http', 'bob')];
  await ann.watch('test://watched-resource');
  await bob.call('test_logging_tool');
  expect(bob.hearing('/message')).toEqual([]);
});

test('a token that has only listed does not', async () => {
  const { join } = await gatewayTo(await fixture('2025 stdio'));
  const [ann, bob] = [await join('2025 http', 'ann'), await join('2025 http', 'bob')];
  await ann.client.listTools();
  await bob.call('test_logging_tool');
  expect(bob.hearing('/message')).toHaveLength(3);
});

test('a caller cannot pass as another to the next gateway', async () => {
  const { join } = await behindGateway('2025 stdio');
  const [ann, bob] = [await join('2025 http', 'ann'), await join('2025 http', 'bob')];
  const _meta = { 'cutover/via': ['elsewhere'], 'cutover/user': 'same' };
  await ann.callWith({ name: 'postpone', arguments: { message: 'For ann' }, _meta }, {});
  const { content } = await bob.callWith({ name: 'resume', _meta }, {});
  expect(JSON.parse(content[0].text)).toEqual(REFUSED);
});

test("a cancelled call does not keep questions from its token's other clients", async () => {
  const { join } = await gatewayTo(await fixture('2025 stdio'));
  const [first, second] = [await join('2025 http', 'ann'), await join('2025 http', 'ann')];
  const stopping = new AbortController();
  const options = { signal: stopping.signal, onprogress: () => stopping.abort() };
  await expect(first.callWith({ name: 'wait' }, options)).rejects.toThrow();
  await expect.poll(async () => (await second.call('state')).json.cancelled).toBe(1);
  expect((await second.call('test_elicitation', { message: 'Who?' })).json.reply.action).toBe('accept');
});
