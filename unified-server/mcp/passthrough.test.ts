import { describe, expect, test, vi } from 'vitest';
import { gateway, reference } from '../../testing/gateway.ts';
import { clients, fixture, gatewayTo, post, servers } from '../../testing/passthrough.ts';

const WATCHED = 'test://watched-resource';
const BIG = '9007199254740993';
const soon = (check: () => unknown) => vi.waitFor(check, { timeout: 5000 });
const envelope = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
};
const modernHeaders = (method: string, name: string) => ({
  'mcp-protocol-version': '2026-07-28',
  'mcp-method': method,
  'mcp-name': name,
});

describe.each(servers)('a server of %s', (kind) => {
  test('reaches every kind of client with progress, logs, questions and notices, and hears it cancel', async () => {
    const place = await gatewayTo(await fixture(kind));
    // The fixture has one legacy stream, and a client on stdio has a gateway of its own.
    for (const way of clients.filter((one) => kind.endsWith('stdio') || !one.endsWith('stdio'))) {
      // Only a server with a stream for each call can ask and log for several tokens.
      const name = kind.endsWith('http') ? way.replace(' ', '-') : 'ann';
      const { client, call, callWith, modern, hearing, watch } = await place.join(way, name);
      const steps: number[] = [];
      await callWith({ name: 'test_tool_with_progress' }, { onprogress: ({ progress }: any) => steps.push(progress) });
      expect(steps, way).toEqual([0, 50, 100]);

      for (const level of ['error', 'info']) {
        if (!modern) await client.setLoggingLevel(level);
        await callWith(
          { name: 'test_logging_tool', _meta: modern ? { 'io.modelcontextprotocol/logLevel': level } : {} },
          {},
        );
        expect(hearing('/message'), way).toHaveLength(level === 'info' ? 3 : 0);
      }

      expect((await call('test_elicitation', { message: 'Who?' })).json.reply.content, way).toEqual({ username: name });
      expect((await call('test_sampling', { prompt: 'Hi' })).json.reply.model, way).toBe(name);
      expect((await call('test_input_required_result_multi_round')).json.step2.action, way).toBe('accept');

      const unwatch = await watch(WATCHED);
      await call('touch', { uri: WATCHED });
      await call('test_trigger_tool_change');
      await soon(() => expect(hearing('/updated'), way).toMatchObject([{ uri: WATCHED }]));
      await soon(() => expect(hearing('tools/list_changed').length, way).toBeGreaterThan(0));
      await unwatch();
    }

    const { call, callWith } = await place.join('2025 http', 'quitter');
    const stopping = new AbortController();
    await expect(
      callWith({ name: 'wait' }, { signal: stopping.signal, onprogress: () => stopping.abort() }),
    ).rejects.toThrow();
    await soon(async () => expect((await call('state')).json).toMatchObject({ cancelled: 1, subscribed: [] }));
    expect((await call('state')).json.headers).not.toContain('authorization');
  });

  test('has nothing altered, in arguments, results or listings', async () => {
    const { url, token: create } = await gatewayTo(await fixture(kind));
    const token = await create();
    for (const modern of [false, true]) {
      const send = async (method: string, name: string, params: object) => {
        const _meta = { mine: 'BIG', ...(modern && envelope) };
        const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
        const response = await post(
          url,
          token,
          body.replaceAll('"BIG"', BIG),
          modern ? modernHeaders(method, name) : {},
        );
        expect(response.headers.get('content-type')).toBe('application/json');
        return JSON.parse((await response.text()).replaceAll(`:${BIG}`, ':"BIG"')).result;
      };
      expect(
        await send('tools/call', 'mirror', { name: 'mirror', arguments: { id: 'BIG' }, unknown: 'BIG' }),
      ).toMatchObject({
        content: [{ unknown: 'BIG' }],
        structuredContent: { id: 'BIG' },
        _meta: { mine: 'BIG' },
        unknown: 'BIG',
      });
      expect((await send('tools/list', '', {})).tools.find(({ name }: any) => name === 'mirror')).toMatchObject({
        inputSchema: { $defs: { id: { oneOf: [{ maximum: 'BIG' }, { type: 'string' }] } } },
        unknown: 'BIG',
      });
      expect((await send('resources/read', WATCHED, { uri: WATCHED })).contents[0]._meta).toEqual({ size: 'BIG' });
    }
  });

  test('keeps a subscription until its last holder leaves, and tells only its holders', async () => {
    const { join } = await gatewayTo(await fixture(kind));
    const [ann, bob] = [await join('2025 http', 'ann'), await join('2026 http', 'bob')];
    const [annLeaves, bobLeaves] = [await ann.watch(WATCHED), await bob.watch(WATCHED)];
    await annLeaves();
    await ann.call('touch', { uri: WATCHED });
    await soon(() => expect(bob.hearing('/updated')).toHaveLength(1));
    await bobLeaves();
    await soon(async () => expect((await ann.call('state')).json.subscribed).toEqual([]));
    expect(ann.hearing('/updated')).toEqual([]);
  });
});

describe('a question', () => {
  /** Two callers are asked at once. */
  async function askBoth({ join }: Awaited<ReturnType<typeof gatewayTo>>) {
    const callers = [await join('2025 http', 'ann'), await join('2026 http', 'bob')];
    for (const { client } of callers) await client.listTools();
    const outcomes = await Promise.all(
      callers.map(({ call }, index) =>
        call('test_elicitation', { message: `For ${index}`, after: 300 + index * 300 }).then(
          ({ text }) => text,
          String,
        ),
      ),
    );
    return { outcomes, asked: callers.map(({ asked }) => asked.map(({ message }) => message)) };
  }

  test.each([
    ['2025 http', {}],
    ['2026 stdio', {}],
    ['2025 stdio', { perCaller: true }],
  ])('of a %s server with %j reaches its own caller', async (kind, settings) => {
    expect((await askBoth(await gatewayTo(await fixture(kind), settings))).asked).toEqual([['For 0'], ['For 1']]);
  });

  test.each(['2025 http', '2026 http'])('is answered when a %s client has several calls under way', async (way) => {
    const { call, client } = await (await gatewayTo(await fixture('2025 stdio'))).join(way, 'ann');
    await client.listTools();
    const answers = await Promise.all([
      call('test_tool_with_progress'),
      ...[0, 0, 140].map((after) => call('test_elicitation', { message: 'Who?', after })),
    ]);
    expect(answers.slice(1).map(({ json }) => json.reply.action)).toEqual(['accept', 'accept', 'accept']);
  });

  test('of a cancelled call does not go to the next caller', async () => {
    const { join } = await gatewayTo(await fixture('2025 stdio'));
    const [ann, bob] = [await join('2025 http', 'ann'), await join('2025 http', 'bob')];
    await ann.client.listTools();
    const asking = { name: 'test_elicitation', arguments: { message: 'For ann', after: 500 } };
    await expect(ann.callWith(asking, { signal: AbortSignal.timeout(200) })).rejects.toThrow();
    await bob.call('test_tool_with_progress', { steps: 12 });
    expect(bob.asked).toEqual([]);
  });

  test.each(['2025 stdio', '2026 stdio'])('of a %s server is not put to a client that cannot answer', async (kind) => {
    const { call, asked } = await (await gatewayTo(await fixture(kind))).join('2025 http', 'ann', {});
    expect(await call('test_sampling', { prompt: 'Hi' }).then(({ text }) => text, String)).toContain(
      'does not support',
    );
    expect(asked).toEqual([]);
  });

  test('is answered only by the session that was asked', async () => {
    const { url, token } = await gatewayTo(await fixture('2025 stdio'));
    const [ann, bob] = [await token(), await token()];
    const hello = {
      protocolVersion: '2025-11-25',
      capabilities: { elicitation: {} },
      clientInfo: { name: 'c', version: '1' },
    };
    const open = async () => ({
      'mcp-session-id': (await post(url, ann, { id: 0, method: 'initialize', params: hello })).headers.get(
        'mcp-session-id',
      ),
    });
    const [asked, other] = [await open(), await open()];
    const params = { name: 'test_elicitation', arguments: { message: 'Who?' } };
    const response = await post(url, ann, { id: 1, method: 'tools/call', params }, asked);
    const events = response.body!.pipeThrough(new TextDecoderStream()).getReader();
    const { id } = JSON.parse((await events.read()).value!.split('data: ')[1]!);
    await post(url, bob, { id, result: { action: 'by-bob' } }, asked);
    await post(url, ann, { id, result: { action: 'by-other' } }, other);
    await post(url, ann, { id, result: { action: 'by-asked' } }, asked);
    expect((await events.read()).value).toContain('by-asked');
  });

  test('that is held for a 2026 client is answered only by its token, and only once', async () => {
    const { url, token } = await gatewayTo(await fixture('2025 stdio'));
    const [ann, bob] = [await token(), await token()];
    const call = async (as: string, retry = {}): Promise<any> => {
      const params = { name: 'test_elicitation', arguments: { message: 'Who?' }, _meta: envelope, ...retry };
      return (
        await post(url, as, { id: 1, method: 'tools/call', params }, modernHeaders('tools/call', params.name))
      ).json();
    };
    const { requestState, inputRequests } = (await call(ann)).result;
    const retry = { requestState, inputResponses: { [Object.keys(inputRequests)[0]!]: { action: 'decline' } } };
    expect((await call(bob, retry)).error.code).toBe(-32602);
    expect((await call(ann, retry)).result.content[0].text).toContain('decline');
    expect((await call(ann, retry)).error.code).toBe(-32602);
  });

  test('of server-everything passes two gateways to a 2026 client', async () => {
    const inner = await gateway({ servers: { all: reference('everything', [], { prefix: '' }) } });
    const { call, asked } = await (await gatewayTo(await inner.entry())).join('2026 http', 'ann');
    expect((await call('trigger-sampling-request', { prompt: 'Hi' })).text).toContain('Hello.');
    expect(asked).toHaveLength(1);
  });
});

describe('an open stream', () => {
  async function openStreams() {
    const place = await gatewayTo(await fixture('2026 stdio'));
    const token = await place.token('--name', 'ann');
    const get = (path: string, added = {}) =>
      fetch(place.url + path, { headers: { authorization: `Bearer ${token}`, accept: 'text/event-stream', ...added } });
    const listen = {
      id: 1,
      method: 'subscriptions/listen',
      params: { notifications: { toolsListChanged: true }, _meta: envelope },
    };
    const streams = await Promise.all([
      get(''),
      get('/sse'),
      get('', { 'mcp-session-id': 'any' }),
      post(place.url, token, listen, modernHeaders(listen.method, '')),
    ]);
    expect(streams.map(({ headers }) => headers.get('content-type'))).toEqual(Array(4).fill('text/event-stream'));
    return { ...place, token, streams, texts: () => Promise.all(streams.map((stream) => stream.text())) };
  }

  test('ends when its token is revoked', async () => {
    const { succeed, texts } = await openStreams();
    await succeed('token', 'revoke', 'ann');
    expect((await texts())[0]).toMatch(/^event: endpoint\ndata: \/mcp\/work\?sessionId=/);
  });

  // Reading a stream fails if it is cut, as it would be after the wait for calls.
  test('is ended by a shutdown, not cut', async () => {
    const { server, texts } = await openStreams();
    await server.stop();
    expect((await texts())[3]).toContain('"resultType":"complete"');
  });
});
