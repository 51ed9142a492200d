import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import { expect, test, vi } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { fixture, servers } from '../../testing/passthrough.ts';
import { idAtEdges } from './message.ts';
import { firstText, harnessContext } from './tool-source.ts';
import { Upstream } from './upstream.ts';

function connect(address: any, limits = {}) {
  const upstream = new Upstream('the fixture', address, limits);
  onCleanup(() => upstream.close());
  const call = (tool: string, given = {}, back?: any) =>
    upstream.callTool({ tool, arguments: given }, { ...harnessContext(), back });
  return { upstream, call, state: async () => JSON.parse(firstText((await call('state')).result)!) };
}

const client = (added = {}) => ({
  caller: 'one',
  params: {},
  retry: {},
  capabilities: { elicitation: {} },
  notify() {},
  ...added,
});

test('a tool that reports progress outlives the time limit, and a silent one is cancelled at it', async () => {
  const { call, state } = connect(await fixture('2025 stdio'), { silenceMs: 600 });
  const watching = client({ params: { _meta: { progressToken: 'p' } } });
  expect((await call('test_tool_with_progress', { steps: 30 }, watching)).outcome).toBe('ok');
  expect((await call('wait')).code).toBe('timeout');
  expect((await state()).cancelled).toBe(1);
});

test.each(['2025 http', '2025 sse', '2026 http'])(
  "a silent %s server is held to our time limit, not to fetch's",
  async (kind) => {
    const address = await fixture(kind);
    await fetch('data:,');
    const [shared, key] = [globalThis as any, Symbol.for('undici.globalDispatcher.2')];
    const usual = shared[key];
    shared[key] = new usual.constructor({ headersTimeout: 500, bodyTimeout: 500 });
    onCleanup(() => {
      shared[key] = usual;
    });
    expect((await connect(address, { silenceMs: 2500 }).call('wait')).code).toBe('timeout');
  },
);

test.each(servers)('an oversized answer of a %s server fails alone', async (kind) => {
  const { call } = connect(await fixture(kind), { maxAnswerBytes: 100_000 });
  const [slow, large] = await Promise.all([
    call('test_tool_with_progress', { steps: 6 }),
    call('sized', { bytes: 300_000 }),
  ]);
  expect(firstText(large.result)).toContain('limit of 100000 bytes');
  expect(slow.outcome).toBe('ok');
});

test.each([
  [{ result: null }, 'upstream_error'],
  [{ result: 5 }, 'upstream_error'],
  [{ error: 'bad' }, 'upstream_error'],
  [{}, 'upstream_error'],
  [{ result: {}, error: null }, undefined],
  [{ result: {}, unknown: 1 }, undefined],
])('the odd answer %j of a stdio server ends its call', async (answer, code) => {
  const script = `require('node:readline').createInterface(process.stdin).on('line', (line) => {
    const { id, params } = JSON.parse(line);
    if (id) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(params.arguments ?? { result: {} }) }));
  })`;
  const { call } = connect({ command: process.execPath, args: ['-e', script] }, { silenceMs: 3000 });
  expect((await call('echo', answer)).code).toBe(code);
});

test('a request that would overflow a stdio server fails alone', async () => {
  const { call, state } = connect(await fixture('2025 stdio'));
  await state();
  expect((await call('mirror', { text: 'x'.repeat(11 * 1024 * 1024) })).code).toBe('invalid_arguments');
  expect((await state()).calls).toBe(2);
});

test.each([
  ['{"jsonrpc":"2.0","id":7,"result":{"id":8', '"id":9}}', 7],
  ['{"result":{"id":8,', '"id":9},"jsonrpc":"2.0","id":"a-7"}\r', 'a-7'],
  ['{"result":{"id":8,', ',"id":9}}', undefined],
])('the id of a line too long to parse is never that of something inside it: %s', (head, tail, id) => {
  expect(idAtEdges(head, tail)).toBe(id);
});

test('an expired session is opened again with its subscriptions, and each call runs once', async () => {
  const { upstream, call, state } = connect(await fixture('2025 http'));
  const heard: unknown[] = [];
  upstream.listen(harnessContext().principal, ({ params }) => heard.push(params?.uri));
  await upstream.request(
    { method: 'resources/subscribe', params: { uri: 'test://a' } },
    { held: new AbortController().signal },
  );
  await call('forget');
  const answers = await Promise.all([call('test_simple_text'), call('touch', { uri: 'test://a' })]);
  expect(answers.map(({ outcome }) => outcome)).toEqual(['ok', 'ok']);
  expect(await state()).toMatchObject({ calls: 4, subscribed: ['test://a'] });
  await vi.waitFor(() => expect(heard).toContain('test://a'));
});

test('a server that dies is started again for its subscribers', async () => {
  const { upstream, call, state } = connect(await fixture('2025 stdio'));
  const held = new AbortController().signal;
  await upstream.request({ method: 'resources/subscribe', params: { uri: 'test://a' } }, { held });
  expect((await call('die')).code).toBe('unavailable');
  await sleep(3000);
  const asked = Date.now();
  const { subscribed, startedAt } = await state();
  expect(subscribed).toEqual(['test://a']);
  expect(startedAt).toBeLessThan(asked);
});

test('a call whose answer is lost is not repeated', async () => {
  const lossy = async (url: string, init: any) => {
    const response = await fetch(url, init);
    if (!init.body?.includes('mirror')) return response;
    await response.text();
    throw new Error('The line broke.');
  };
  const { call, state } = connect({ ...(await fixture('2025 http')), fetch: lossy });
  expect((await call('mirror')).code).toBe('unavailable');
  expect((await state()).calls).toBe(2);
});

test('a call is cancelled when its 2026 client never comes back, or has left 100 newer ones waiting', async () => {
  const ask = async ({ call }: ReturnType<typeof connect>) =>
    expect((await call('test_elicitation', {}, client({ modern: true }))).result.resultType).toBe('input_required');
  const brief = connect(await fixture('2025 stdio'), { inputMs: 50 });
  await ask(brief);
  await sleep(100);
  expect((await brief.state()).cancelled).toBe(1);

  const patient = connect(await fixture('2025 stdio'));
  for (let count = 0; count < 103; count++) await ask(patient);
  expect((await patient.state()).cancelled).toBe(3);
});

test.each(['reject', 'stateless'] as const)(
  "the SDK's 2026 server, with legacy: %s, gets the headers it asks for",
  async (legacy) => {
    const inputSchema = fromJsonSchema({
      type: 'object',
      properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
    } as any);
    const open = ({ era }: any) => {
      const server = new McpServer({ name: 'modern', version: '1' });
      server.registerTool('where', { inputSchema }, ({ region }: any) => ({
        content: [{ type: 'text', text: `${era} ${region}` }],
      }));
      return server;
    };
    const server = createServer(toNodeHandler(createMcpHandler(open, { legacy })) as any).listen(0, '127.0.0.1');
    onCleanup(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const { upstream, call } = connect({ url: `http://127.0.0.1:${(server.address() as any).port}` });
    await upstream.listTools();
    expect((await call('where', { region: 'São Paulo' })).result).toEqual({
      content: [{ type: 'text', text: 'modern São Paulo' }],
    });
  },
);
