import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { product } from '../../testing/cutover.ts';
import { gateway } from '../../testing/gateway.ts';
import { gatewayTo, post } from '../../testing/passthrough.ts';
import { OLD_TOKEN, serveShim } from '../../testing/shims.ts';
import { traceIn } from './trace.ts';

const ID = '4bf92f3577b34da6a3ce929d0e0e4736';
const traceparent = `00-${ID}-00f067aa0ba902b7-01`;
const trace = { traceparent, tracestate: 'vendor=1', baggage: 'team=a' };
const other = { traceparent: `00-${'1'.repeat(32)}-${'2'.repeat(16)}-00`, tracestate: 'other=2' };

/** An HTTP server that notes the trace headers and the `_meta` of each call. */
async function witness() {
  const seen: object[] = [];
  const server = createServer(async (request, response) => {
    const { id, method, params } = request.method === 'POST' ? ((await json(request)) as any) : ({} as any);
    if (id === undefined) return response.writeHead(202).end();
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => name in trace));
    if (method === 'tools/call') seen.push({ headers, meta: params._meta });
    const tools = [{ name: 'echo', inputSchema: { type: 'object' } }];
    const result = { protocolVersion: '2025-11-25', capabilities: { tools: {} }, tools, content: [] };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onCleanup(() => server.close().closeAllConnections());
  return { seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` };
}

const echo = (_meta?: object) => ({ id: 1, method: 'tools/call', params: { name: 'echo', arguments: {}, _meta } });

test('a trace reaches a server behind two gateways, in `_meta` and as headers, and both log its id', async () => {
  const { seen, url } = await witness();
  const inner = await gateway({ servers: { witness: { url, prefix: '' } } });
  const outer = await gateway({ servers: { inner: { ...(await inner.entry()), prefix: '' } } });
  const token = await outer.token();
  await post(outer.url, token, echo(), trace);
  await post(outer.url, token, echo(trace), other);
  await post(outer.url, token, echo({ traceparent: 'wrong', tracestate: 'stale=1' }), trace);
  await post(`${outer.url}/tools/echo`, token, '{}', trace);
  await post(outer.url, token, echo({ ...trace, traceparent: 'wrong', own: 1 }), { ...trace, traceparent: 'wrong' });
  await post(outer.url, token, echo());
  expect(seen).toEqual([
    ...Array(4).fill({ headers: trace, meta: trace }),
    { headers: {}, meta: { own: 1 } },
    { headers: {}, meta: undefined },
  ]);
  for (const { events } of [outer, inner])
    expect((await events('call')).map((event) => event.trace)).toEqual([ID, ID, ID, ID, undefined, undefined]);
});

test.each(['2026 http', '2026 stdio', '2025 sse'])('a client of %s can send one in `_meta`', async (kind) => {
  const { seen, url } = await witness();
  const { callWith } = await (await gatewayTo({ url })).join(kind, 'ann');
  await callWith(echo(trace).params, {});
  expect(seen).toEqual([{ headers: trace, meta: trace }]);
});

test("a trace reaches a shim's legacy server, and replaces no configured header", async () => {
  const { seen, url } = await witness();
  const shim = await serveShim({ url, headers: { Baggage: 'ours=1' } }, product('postgres://reader@127.0.0.1:1/shop'));
  await post(shim.url, OLD_TOKEN, echo(), trace);
  expect(seen).toEqual([{ headers: { ...trace, baggage: 'ours=1' }, meta: trace }]);
});

test.each([
  traceparent.toUpperCase(),
  traceparent.replace('00', 'ff'),
  traceparent.replace(ID, '0'.repeat(32)),
  traceparent.replace('00f067aa0ba902b7', '0'.repeat(16)),
  `${traceparent}-more`,
  `${traceparent}\n`,
  `${traceparent}, ${traceparent}`,
  7,
])('%j is no trace', (written) => {
  expect(traceIn({ ...trace, traceparent: written })).toBeUndefined();
});

test('a later version passes, and state or baggage that no header should hold is dropped alone', () => {
  const later = { traceparent: `${traceparent.replace('00', '01')}-more` };
  expect(traceIn({ ...later, tracestate: 'a'.repeat(513), baggage: 'a=1\r\nb: 2' })).toEqual(later);
  expect(traceIn({ traceparent, tracestate: 'é=1', baggage: 'a'.repeat(8193) })).toEqual({ traceparent });
});
