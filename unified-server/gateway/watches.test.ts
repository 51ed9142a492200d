import { expect, test, vi } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { fixture, gatewayTo } from '../../testing/passthrough.ts';
import { harnessContext } from '../mcp/tool-source.ts';
import { Server } from './server.ts';

const WATCHED = 'test://watched-resource';
const soon = (read) => expect.poll(read, { timeout: 10_000 });

test('a connection of one caller is not idle while it holds a subscription', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onCleanup(() => vi.useRealTimers());
  const entry = { ...(await fixture('2025 stdio')), perCaller: true, maxCalls: 1 };
  const server = new Server('s', entry, { baseDir: '.', files: { inFrontOf: (upstream) => upstream } });
  onCleanup(() => server.close());
  const holding = new AbortController();
  const context = { ...harnessContext(), held: holding.signal };
  const link = server.linkFor(context.principal);
  await link.send((source) => source.request({ method: 'resources/subscribe', params: { uri: WATCHED } }, context));
  link.usedAt -= 16 * 60_000;
  vi.advanceTimersByTime(60_000);
  expect(link.closed).toBe(false);
  holding.abort();
  vi.advanceTimersByTime(60_000);
  expect(link.closed).toBe(true);
});

test.each([
  ['2025 stdio', '2026 http'],
  ['2026 stdio', '2025 http'],
])("a subscription at a %s server outlasts edits to the server's entry, for a %s client", async (kind, way) => {
  const entry = { ...(await fixture(kind)), prefix: '' };
  const { join, configure, server } = await gatewayTo(entry);
  const [ann, bob] = [await join(way, 'ann'), await join(way, 'bob')];
  const subscribed = async ({ call }) => (await call('state')).json.subscribed;
  let reloads = 0;
  const edit = async (changes) => {
    configure({ servers: { fixture: { ...entry, ...changes } } });
    await soon(() => server.output.stderr.match(/reloaded/g)?.length).toBe(++reloads);
  };
  const unwatch = await ann.watch(WATCHED);

  await edit({ maxCalls: 50 });
  await soon(() => subscribed(ann)).toEqual([WATCHED]);
  await ann.call('touch', { uri: WATCHED });
  await soon(() => ann.hearing('/updated')).toMatchObject([{ uri: WATCHED }]);

  await edit({ command: 'no-such-program' });
  await edit({ perCaller: true });
  await soon(() => subscribed(ann)).toEqual([WATCHED]);
  expect(await subscribed(bob)).toEqual([]);
  await unwatch();
  await soon(() => subscribed(ann)).toEqual([]);
});
