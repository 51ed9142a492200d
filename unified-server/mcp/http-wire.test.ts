import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { SUBSCRIPTION_ID_META_KEY } from '@modelcontextprotocol/server';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { MODERN_REVISION } from './message.ts';
import { Upstream } from './upstream.ts';

const CALL = { tool: 'any', arguments: {} };
const RESULT = { content: [{ type: 'text', text: 'Done.' }] };
const WELCOME = { protocolVersion: '2025-11-25', capabilities: { tools: {} } };

type Serve = (message: any, response: ServerResponse, request: any) => unknown;

const event = (message: object): string => `data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`;
const stream = (response: ServerResponse) => response.writeHead(200, { 'content-type': 'text/event-stream' });

async function upstreamOf(serve: Serve): Promise<Upstream> {
  const server = createServer(async (request, response) =>
    serve(JSON.parse((await text(request)) || '{}'), response, request),
  ).listen(0, '127.0.0.1');
  onCleanup(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as any).port}/mcp`;
  const upstream = new Upstream('the server', { url }, { silenceMs: 10_000 });
  onCleanup(() => upstream.close());
  return upstream;
}

/** A server of 2025, which leaves calls and resumed streams to `serve`. */
function greeting(serve: Serve): Serve {
  return (message, response, request) => {
    if (message.method === 'tools/call' || request.headers['last-event-id']) return serve(message, response, request);
    if (message.method !== 'initialize') return response.writeHead(message.method ? 202 : 405).end();
    return stream(response.setHeader('mcp-session-id', 'one')).end(event({ id: message.id, result: WELCOME }));
  };
}

test("an event of another type on a call's stream is not taken for its answer", async () => {
  const upstream = await upstreamOf(
    greeting(({ id }, response) =>
      stream(response).end(`event: ping\ndata: alive\n\n${event({ id, result: RESULT })}`),
    ),
  );
  expect(await upstream.callTool(CALL)).toEqual({ outcome: 'ok', result: RESULT });
});

test('the rest of an answer is not fetched before the `retry` that its server named', async () => {
  let answer = '';
  let isReady = false;
  const upstream = await upstreamOf(
    greeting(({ id }, response) => {
      if (id === undefined) return isReady ? stream(response).end(answer) : response.writeHead(429).end();
      answer = event({ id, result: RESULT });
      setTimeout(() => (isReady = true), 1500);
      return stream(response).end('id: 1\nretry: 1600\ndata:\n\n');
    }),
  );
  expect(await upstream.callTool(CALL)).toEqual({ outcome: 'ok', result: RESULT });
});

test('a resumed stream that its server leaves open is closed after the answer', async () => {
  let answer = '';
  let isClosed = false;
  const upstream = await upstreamOf(
    greeting(({ id }, response) => {
      if (id === undefined) return stream(response.on('close', () => (isClosed = true))).write(answer);
      answer = event({ id, result: RESULT });
      return stream(response).end('id: 1\nretry: 10\ndata:\n\n');
    }),
  );
  expect(await upstream.callTool(CALL)).toEqual({ outcome: 'ok', result: RESULT });
  await expect.poll(() => isClosed, { timeout: 5000 }).toBe(true);
});

test.each([400, 404, 405])('a server that answers a POST with %i is tried over legacy SSE', async (status) => {
  let events: ServerResponse;
  const upstream = await upstreamOf(({ id, method }, response, request) => {
    if (request.method === 'GET') {
      events = stream(response);
      return events.write('event: endpoint\ndata: /mcp?session=one\n\n');
    }
    if (request.url === '/mcp') return response.writeHead(status).end();
    if (id !== undefined) events.write(event({ id, result: method === 'initialize' ? WELCOME : RESULT }));
    return response.writeHead(202).end();
  });
  expect(await upstream.callTool(CALL)).toEqual({ outcome: 'ok', result: RESULT });
});

test('a subscription holds only if a 2026 server has acknowledged that very resource', async () => {
  const upstream = await upstreamOf(({ id, method, params }, response) => {
    if (method === 'initialize') return response.writeHead(400).end();
    if (method === 'server/discover')
      return stream(response).end(event({ id, result: { supportedVersions: [MODERN_REVISION] } }));
    const resourceSubscriptions = params.notifications.resourceSubscriptions.filter((uri) => uri === 'test://kept');
    const granted = { notifications: { resourceSubscriptions }, _meta: { [SUBSCRIPTION_ID_META_KEY]: id } };
    return stream(response).write(event({ method: 'notifications/subscriptions/acknowledged', params: granted }));
  });
  const subscribe = (uri: string) =>
    upstream.request({ method: 'resources/subscribe', params: { uri } }, { held: new AbortController().signal });
  expect(await Promise.all([subscribe('test://other'), subscribe('test://kept')])).toMatchObject([
    { outcome: 'error', protocolError: { code: -32602 } },
    { outcome: 'ok' },
  ]);
});
