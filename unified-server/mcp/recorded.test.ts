import { createInterface } from 'node:readline';
import { CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY } from '@modelcontextprotocol/server';
import { beforeAll, describe, expect, test } from 'vitest';
import { startCommand } from '../../testing/cutover.ts';
import { gateway } from '../../testing/gateway.ts';
import { post } from '../../testing/passthrough.ts';
import { MODERN_REVISION } from './message.ts';

const _meta = { [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION, [CLIENT_CAPABILITIES_META_KEY]: {} };
const LONG_URI = `test://${'a'.repeat(9000)}`;

/** Its one tool answers with its arguments as the content block. */
const script = `require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, params } = JSON.parse(line);
  const tools = [{ name: 'block', inputSchema: { type: 'object' } }];
  const result = { capabilities: { tools: {} }, tools, content: [params?.arguments] };
  if (id) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
})`;

let cutover;
let token: string;

beforeAll(async () => {
  cutover = await gateway({ servers: { s: { command: process.execPath, args: ['-e', script], prefix: '' } } });
  token = await cutover.token('--name', 'reader');
});

/** What `act` gives, and the calls that were logged meanwhile. */
async function logged(act: () => Promise<any>): Promise<{ answer: any; calls: any[] }> {
  const before = (await cutover.events('call')).length;
  const answer = await act();
  return { answer, calls: (await cutover.events('call')).slice(before) };
}

async function overHttp(method: string, params?: object, headers = {}, as = token): Promise<any> {
  return (await post(cutover.url, as, { id: 1, method, params }, headers)).json();
}

function routing(method: string, name?: unknown): object {
  const named = name === undefined ? {} : { 'mcp-name': String(name) };
  return { 'mcp-protocol-version': MODERN_REVISION, 'mcp-method': method, ...named };
}

async function overStdio(argv: string[], method: string, params: object): Promise<any> {
  const { stdin, stdout, stop } = startCommand(argv, cutover.dir, { CUTOVER_TOKEN: token });
  stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })}\n`);
  const { value } = await createInterface({ input: stdout })[Symbol.asyncIterator]().next();
  await stop();
  return JSON.parse(value);
}

describe.each([
  ['HTTP of 2025', overHttp],
  [
    'HTTP of 2026',
    (method, params) => overHttp(method, { ...params, _meta }, routing(method, params.name ?? params.uri)),
  ],
  ['stdio', (method, params) => overStdio(['serve', '--stdio', '--endpoint', 'work'], method, params)],
])('over %s', (_, send) => {
  test.each([
    ['resources/read', { uri: 5 }],
    ['resources/read', {}],
    ['prompts/get', { name: 5 }],
    ['completion/complete', { ref: { type: 'ref/prompt' } }],
  ])('a malformed %s with %j is refused, and logged once', async (method, params) => {
    expect(await logged(() => send(method, params))).toMatchObject({
      answer: { error: { code: -32602 } },
      calls: [
        { caller: 'reader', method, tool: method, arguments: params, outcome: 'refused', code: 'invalid_arguments' },
      ],
    });
  });
});

test('a subscription without a session, or past a limit, is logged as refused', async () => {
  const { calls } = await logged(async () => {
    await overHttp('resources/subscribe', { uri: 'test://a' });
    await overHttp('resources/subscribe', { uri: LONG_URI }, { 'mcp-session-id': 'one' });
    const method = 'subscriptions/listen';
    const params = { notifications: { resourceSubscriptions: [LONG_URI] }, _meta };
    await (await post(cutover.url, token, { id: 1, method, params }, routing(method))).text();
  });
  expect(calls).toMatchObject(
    ['test://a', LONG_URI, LONG_URI].map((uri) => ({
      method: 'resources/subscribe',
      arguments: { uri },
      outcome: 'refused',
    })),
  );
});

test('`connect` refuses a malformed call, and does not make it without its arguments', async () => {
  const params = { name: 'block', arguments: 'text' };
  expect(await logged(() => overStdio(['connect', cutover.url], 'tools/call', params))).toMatchObject({
    answer: { error: { code: -32602 } },
    calls: [],
  });
});

describe('the door', () => {
  test('logs each use in a batch that it turns away, and no listing', async () => {
    const batch = [
      { method: 'resources/read', params: { uri: 'test://a' } },
      { method: 'resources/list' },
      { method: 'tools/list' },
      { method: 'tools/call', params: { name: 'block', arguments: { a: 1 } } },
      { method: 'tools/call' },
    ].map((request, id) => ({ jsonrpc: '2.0', id, ...request }));
    const { calls } = await logged(() => post(cutover.url, 'wrong', JSON.stringify(batch)));
    expect(calls.map((call) => [call.code, call.method, call.tool, call.arguments])).toEqual([
      ['unauthenticated', 'resources/read', 'resources/read', { uri: 'test://a' }],
      ['unauthenticated', undefined, 'block', { a: 1 }],
      ['unauthenticated', undefined, '', {}],
    ]);
  });

  test("logs a valid token's large call, and not a stranger's", async () => {
    const elsewhere = await cutover.succeed('token', 'create', '--name', 'elsewhere');
    const params = { name: 'block', arguments: { text: 'x'.repeat(100_000) } };
    expect(await logged(() => overHttp('tools/call', params, {}, elsewhere))).toMatchObject({
      answer: { id: 1 },
      calls: [{ caller: 'elsewhere', code: 'forbidden' }],
    });
    expect((await logged(() => overHttp('tools/call', params, {}, 'wrong'))).calls).toEqual([]);
  });
});

test.each([
  ['[]', 'application/json'],
  ['{', 'application/json'],
  ['{}', 'text/plain'],
])('a REST call with %s as %s is logged as refused', async (body, type) => {
  const { calls } = await logged(() => post(`${cutover.url}/tools/block`, token, body, { 'content-type': type }));
  expect(calls).toMatchObject([{ caller: 'reader', tool: 'block', outcome: 'refused', code: 'invalid_arguments' }]);
});

test("a method's name is cut short in the log, as a tool's is", async () => {
  const method = `resources/${'a'.repeat(1000)}`;
  const { calls } = await logged(() => overHttp(method, {}));
  expect(calls).toMatchObject([{ tool: method.slice(0, 200), method: method.slice(0, 200) }]);
});

test.each([[5], [{ rows: [] }]])('a call whose answer has %j for a text is answered and logged', async (text) => {
  const block = { type: 'text', text };
  expect(await logged(() => overHttp('tools/call', { name: 'block', arguments: block }))).toMatchObject({
    answer: { result: { content: [block] } },
    calls: [{ tool: 'block', outcome: 'ok' }],
  });
});
