import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import * as fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { product, startCommand, workspace } from '../../testing/cutover.ts';
import { scripted } from '../../testing/gateway.ts';
import { nested, oddJson } from '../../testing/odd-json.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, MODERN_REVISION } from './message.ts';
import { VIA_KEY } from './tool-source.ts';

const seed = 9;
const { InternalError, InvalidRequest, ParseError } = ProtocolErrorCode;
const ENVELOPE = { [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION, [CLIENT_CAPABILITIES_META_KEY]: {} };
const HOLE = 'a hole';
const QUERY = { name: 'query', arguments: { product: 'shop', sql: 'select 7' } };

/** Each method, with parameters that are good but for the value in the hole. */
const REQUESTS: [string, object][] = [
  ['initialize', { protocolVersion: HOLE, capabilities: {}, clientInfo: { name: 'a', version: '1' } }],
  ['initialize', { protocolVersion: '2025-11-25', capabilities: HOLE, clientInfo: HOLE }],
  ['tools/list', { cursor: HOLE }],
  ['tools/call', { ...QUERY, name: HOLE }],
  ['tools/call', { ...QUERY, arguments: HOLE }],
  ...['product', 'instance', 'sql', 'params', 'maxRows'].map((key): [string, object] => [
    'tools/call',
    { ...QUERY, arguments: { ...QUERY.arguments, [key]: HOLE } },
  ]),
  ...['task', 'inputResponses', 'requestState'].map((key): [string, object] => [
    'tools/call',
    { ...QUERY, [key]: HOLE },
  ]),
  ...[VIA_KEY, CLIENT_INFO_META_KEY, CLIENT_CAPABILITIES_META_KEY, 'progressToken', 'traceparent'].map(
    (key): [string, object] => ['tools/call', { ...QUERY, _meta: { [key]: HOLE } }],
  ),
  ['resources/list', { cursor: HOLE }],
  ['resources/read', { uri: HOLE }],
  ['resources/subscribe', { uri: HOLE }],
  ['resources/unsubscribe', { uri: HOLE }],
  ['prompts/get', { name: HOLE, arguments: HOLE }],
  ['completion/complete', { ref: HOLE, argument: HOLE }],
  ['completion/complete', { ref: { type: 'ref/prompt', name: HOLE }, argument: {} }],
  ['logging/setLevel', { level: HOLE }],
  ['subscriptions/listen', { notifications: HOLE }],
  ['subscriptions/listen', { notifications: { resourceSubscriptions: HOLE } }],
];

/** Sends one text, and gives the answer. `method` and `name` are for the headers of 2026. */
type Send = (text: string, method?: string, name?: unknown) => Promise<any>;

let cutover;
let url: string;
let headers: Record<string, string>;

beforeAll(async () => {
  cutover = workspace({
    products: { shop: product((await fixtureDatabase()).url) },
    servers: { s: scripted() },
    namespaces: { all: { servers: ['s'] } },
    endpoints: { work: { namespaces: ['postgres', 'all'] } },
  });
  url = (await cutover.serve()).url;
  const token = await cutover.token('--grant', 'shop/prod', '--endpoint', 'work');
  headers = { 'content-type': 'application/json', authorization: `Bearer ${token}` };
});

const isAnswer = (message: object): boolean => !('method' in message);

async function nextAnswer(lines: AsyncIterator<string>): Promise<any> {
  for (;;) {
    const message = JSON.parse((await lines.next()).value.match(/\{.*/)?.[0] ?? '{"method":""}');
    if (isAnswer(message)) return message;
  }
}

async function overHttp(modern: boolean): Promise<Send> {
  return async (body, method = 'tools/call', name = 'query') => {
    const routing = modern
      ? { 'mcp-protocol-version': MODERN_REVISION, 'mcp-method': method, 'mcp-name': String(name) }
      : { 'mcp-session-id': 'one' };
    const response = await fetch(`${url}/mcp/work`, { method: 'POST', headers: { ...headers, ...routing }, body });
    const answers = (await response.text()).match(/[[{].*/g)?.map((text) => JSON.parse(text));
    return answers?.find(isAnswer);
  };
}

async function overLegacySse(): Promise<Send> {
  const stream = await fetch(`${url}/mcp/work`, { headers: { ...headers, accept: 'text/event-stream' } });
  const input = Readable.fromWeb(stream.body as any).on('error', () => {});
  onCleanup(() => input.destroy());
  const lines = createInterface({ input })
    .on('error', () => {})
    [Symbol.asyncIterator]();
  let path: string | undefined;
  while (!path) path = (await lines.next()).value.match(/^data: (\/.*)/)?.[1];
  return async (body) => {
    const response = await fetch(url + path, { method: 'POST', headers, body });
    return response.status === 202 ? nextAnswer(lines) : response.json();
  };
}

async function overStdio(): Promise<Send> {
  const { stdin, stdout } = startCommand(['serve', '--stdio', '--endpoint', 'work'], cutover.dir);
  const lines = createInterface({ input: stdout })[Symbol.asyncIterator]();
  return (text) => {
    stdin.write(`${text}\n`);
    return nextAnswer(lines);
  };
}

describe.each([
  ['HTTP of 2025', false, overHttp],
  ['HTTP of 2026', true, overHttp],
  ['legacy SSE', false, overLegacySse],
  ['stdio of 2025', false, overStdio],
  ['stdio of 2026', true, overStdio],
])('over %s', (_, modern, open) => {
  let send: Send;

  const requestOf = (method: string, params: any): object => ({
    jsonrpc: '2.0',
    id: 1,
    method,
    params: modern ? { ...params, _meta: { ...ENVELOPE, ...params._meta } } : params,
  });
  const filled = (message: object, json: string): string => JSON.stringify(message).replaceAll(`"${HOLE}"`, () => json);
  const good = requestOf('tools/call', QUERY);
  const withArgument = (json: string): string =>
    filled(requestOf('tools/call', { ...QUERY, arguments: { ...QUERY.arguments, params: HOLE } }), json);

  async function expectToServe(): Promise<void> {
    const { result } = await send(JSON.stringify(good));
    expect(JSON.parse(result.content[0].text).rows).toEqual([[7]]);
  }

  beforeAll(async () => {
    send = await open(modern);
    await expectToServe();
  });

  test('a message that is cut short is refused as not JSON', async () => {
    const text = withArgument('[12345678901234567890]');
    const property = fc.property(fc.integer({ min: 1, max: text.length - 1 }), async (length) => {
      const { error } = await send(text.slice(0, length));
      expect(error).toMatchObject({ code: ParseError, message: expect.stringContaining('not valid JSON') });
    });
    await fc.assert(property, { seed, numRuns: 20 });
    await expectToServe();
  });

  test('JSON that is not JSON-RPC is refused, alone or in a batch', async () => {
    const unlike = (pattern: RegExp) => oddJson.filter((json) => !pattern.test(json));
    const broken = fc.oneof(
      oddJson,
      unlike(/^"2.0"$/).map((json) => filled({ ...good, jsonrpc: HOLE }, json)),
      unlike(/^("|-?\d{1,15}$)/).map((json) => filled({ ...good, id: HOLE }, json)),
      unlike(/^"/).map((json) => filled({ ...good, method: HOLE }, json)),
      unlike(/^\{/).map((json) => filled({ ...good, params: HOLE }, json)),
      unlike(/^\{/).map((json) => filled({ ...good, params: { ...QUERY, _meta: HOLE } }, json)),
      oddJson.map((json) => filled({ ...good, result: HOLE }, json)),
      fc.constant(`{"__proto__":${JSON.stringify(good)},"id":1,"id":12345678901234567890,"id":1}`),
    );
    const property = fc.property(broken, fc.boolean(), async (text, batched) => {
      const { error } = await send(batched ? `[${JSON.stringify(good)},${text}]` : text);
      expect(error).toMatchObject({ code: InvalidRequest, message: expect.stringMatching(/JSON-RPC/) });
    });
    await fc.assert(property, { seed, numRuns: 80 });
    await expectToServe();
  });

  test('no value of a parameter is taken for a fault of the server', async () => {
    const faults = new Set<string>();
    const property = fc.property(oddJson, async (json) => {
      for (const [method, params] of REQUESTS) {
        const { name = (params as any).uri } = params as any;
        const { error, result } = await send(filled(requestOf(method, params), json), method, name);
        if (error?.code === InternalError || result?.content?.[0].text.includes('"code":"internal"'))
          faults.add(`${method} ${JSON.stringify(params)}: ${JSON.stringify(error ?? result).slice(0, 100)}`);
      }
    });
    const examples: [string][] = [['{"toString":1}'], ['[{"toString":1}]'], ['null'], ['1e999']];
    await fc.assert(property, { seed, numRuns: 10, examples });
    expect([...faults]).toEqual([]);
    await expectToServe();
  });

  test('a message that nests too deeply is refused by its depth', async () => {
    const property = fc.property(nested(MAX_REQUEST_DEPTH), async (json) => {
      expect(await send(withArgument(json))).toMatchObject({
        id: 1,
        error: { code: InvalidRequest, message: expect.stringContaining(`${MAX_REQUEST_DEPTH} levels`) },
      });
    });
    await fc.assert(property, { seed, numRuns: 12 });
    await expectToServe();
  });

  test('a message that is too large is refused by its size', async () => {
    const property = fc.property(fc.nat(100_000), fc.constantFrom('a', 'é'), async (excess, letter) => {
      const text = letter.repeat((MAX_REQUEST_BYTES + excess) / Buffer.byteLength(letter));
      const { error } = await send(withArgument(`["${text}"]`));
      expect(error).toMatchObject({
        code: InvalidRequest,
        message: expect.stringContaining(`${MAX_REQUEST_BYTES} bytes`),
      });
    });
    await fc.assert(property, { seed, numRuns: 2 });
    await expectToServe();
  });
});
