import { PassThrough } from 'node:stream';
import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { onCleanup } from './cleanup.ts';
import { startCommand, withCall } from './cutover.ts';
import { startFixture } from './fixture/start.ts';
import { gateway } from './gateway.ts';

export const servers = ['2025 stdio', '2025 http', '2025 sse', '2026 stdio', '2026 http'];
export const clients = ['2025 http', '2025 sse', '2025 stdio', '2026 http', '2026 stdio'];

/** The entry of the fixture, as one of `servers`. */
export async function fixture(kind: string) {
  const { entry, stop } = await startFixture(...(kind.split(' ') as [string, string]));
  onCleanup(stop);
  return entry;
}

/** A gateway with one server, whose names it keeps. */
export async function gatewayTo(entry: object, settings = {}) {
  const place = await gateway({ servers: { fixture: { ...entry, prefix: '', ...settings } } });

  const tokens = new Map<string, string>();

  async function transportOf(modern: boolean, way: string, name: string): Promise<any> {
    const token = tokens.get(name) ?? (await place.token('--name', name));
    tokens.set(name, token);
    const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
    if (way === 'sse') return new SSEClientTransport(new URL(`${place.url}/sse`), options);
    if (way === 'http')
      return new (modern ? ModernTransport : StreamableHTTPClientTransport)(new URL(place.url), options);
    const command = startCommand(['serve', '--stdio', '--endpoint', 'work'], place.dir, { CUTOVER_TOKEN: token });
    // The framing is the same in both directions.
    const lines = new PassThrough();
    command.stdout.on('data', (text) => lines.write(text));
    return new StdioServerTransport(lines, command.stdin);
  }

  /** One of `clients`, with the token of that name. It answers every question with its name, and notes what it hears. */
  async function join(kind: string, name: string, capabilities: object = { sampling: {}, elicitation: {} }) {
    const modern = kind.startsWith('2026');
    const info = { name, version: '1' };
    const client: any = modern
      ? new ModernClient(info, { capabilities, versionNegotiation: { mode: { pin: '2026-07-28' } } })
      : new Client(info, { capabilities });
    const heard: any[] = [];
    const asked: any[] = [];
    const answer = async ({ method, params }: any) => {
      asked.push(params);
      return method === 'elicitation/create'
        ? { action: 'accept', content: { username: name } }
        : { role: 'assistant', model: name, content: { type: 'text', text: 'Hello.' } };
    };
    if (!modern) client.fallbackRequestHandler = answer;
    else if ('sampling' in capabilities)
      for (const method of ['elicitation/create', 'sampling/createMessage']) client.setRequestHandler(method, answer);
    client.fallbackNotificationHandler = async (notice: unknown) => heard.push(notice);
    await client.connect(await transportOf(modern, kind.split(' ')[1] as string, name));
    onCleanup(() => client.close());

    const callWith = (params: object, options: object) =>
      modern ? client.callTool(params, options) : client.callTool(params, undefined, options);
    /** Gives the function that unsubscribes. */
    const watch = async (uri: string) => {
      if (!modern) return client.subscribeResource({ uri }).then(() => () => client.unsubscribeResource({ uri }));
      const subscription = await client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] });
      return () => subscription.close();
    };
    const hearing = (end: string) => heard.filter(({ method }) => method.endsWith(end)).map(({ params }) => params);
    return { client, call: withCall(client).call, modern, asked, hearing, callWith, watch };
  }

  return { ...place, join };
}

/** Posts JSON as written, as a client of 2025. */
export function post(url: string, token: string, body: string | object, headers = {}) {
  return fetch(url, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    },
    body: typeof body === 'string' ? body : JSON.stringify({ jsonrpc: '2.0', ...body }),
  });
}
