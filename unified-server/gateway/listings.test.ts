import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { Secrets } from '../../core/secrets.ts';
import { onCleanup } from '../../testing/cleanup.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';
import { gatewayTo } from '../../testing/passthrough.ts';
import { Upstream } from '../mcp/upstream.ts';
import { Link } from './link.ts';

/** The entry of a server with one answer for each method. A text is an error. */
function canned(answers) {
  const capabilities = { tools: {}, prompts: {}, resources: {} };
  const initialize = { protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'canned', version: '1' } };
  const script = `const answers = ${JSON.stringify({ initialize, ...answers })};
    require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      const result = answers[method];
      const error = { code: result ? -32603 : -32601, message: result ?? 'Method not found' };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(typeof result === 'object' ? { result } : { error }) }));
    });`;
  return { command: process.execPath, args: ['-e', script] };
}

/** The entry of an HTTP server of 2026, with one answer for each method. */
async function cannedModern(answers) {
  const discovered = { supportedVersions: ['2026-07-28'], capabilities: { tools: {}, resources: {} } };
  const server = createServer(async (request, response) => {
    const { id, method, params } = await json(request);
    const answer = { 'server/discover': discovered, ...answers }[method];
    const result = typeof answer === 'function' ? answer(params) : answer;
    const body = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...body }).replaceAll('"BIG"', '9223372036854775807'));
  }).listen(0, '127.0.0.1');
  onCleanup(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}` };
}

const loggedAbout = ({ output }, name) =>
  output.stderr
    .split('\n')
    .filter((line) => line.includes(`"server":"${name}"`))
    .map((line) => JSON.parse(line))
    .map(({ level, msg }) => `${level}: ${msg}`);

test('the log says once that a slow server is left out, and then that it is up', async () => {
  const { connect, server } = await gateway({ servers: { slow: scripted({ startMs: 8000 }) } });
  const client = await connect();
  expect(await Promise.all([toolNames(client), toolNames(client)])).toEqual([[], []]);
  await expect
    .poll(() => loggedAbout(server, 'slow'), { timeout: 15_000 })
    .toEqual([
      'warn: The server slow has not listed after 5 seconds, so its tools, prompts and resources are left out until it does.',
      'info: The server slow is up.',
    ]);
  expect(await toolNames(client)).toEqual(['slow__echo']);
});

test('the log names a list that fails, and the tools stay', async () => {
  const tools = [{ name: 'echo', inputSchema: { type: 'object' } }];
  const { connect, server } = await gateway({
    servers: { s: canned({ 'tools/list': { tools }, 'prompts/list': 'The folder is gone' }) },
  });
  expect(await toolNames(await connect())).toEqual(['s__echo']);
  await expect
    .poll(() => loggedAbout(server, 's'))
    .toEqual(['warn: prompts/list of the server s failed: The folder is gone']);
});

test("an item that is not valid MCP is left out and logged, and does not spoil a client's list", async () => {
  const tools = [
    { name: 'typeless', inputSchema: {} },
    { name: 'fine', inputSchema: { type: 'object' } },
  ];
  const resources = [{ uri: 'a://nameless' }, { uri: 'a://fine', name: 'fine' }];
  const { connect, server } = await gateway({
    servers: { s: canned({ 'tools/list': { tools }, 'resources/list': { resources } }) },
  });
  const client = await connect();
  expect(await toolNames(client)).toEqual(['s__fine']);
  expect((await client.listResources()).resources).toEqual([resources[1]]);
  await expect
    .poll(() => loggedAbout(server, 's').sort())
    .toEqual([
      expect.stringMatching(/^warn: resources\/list of the server s .*a:\/\/nameless \(name\)/),
      expect.stringMatching(/^warn: tools\/list of the server s .*typeless \(inputSchema\.type\)/),
    ]);
});

test('a listing that is never answered ends after a minute, and says so', async () => {
  const upstream = new Upstream('the server s', scripted({ hangOn: 'tools/list' }));
  const logger = { info() {}, warn() {}, error() {} };
  const link = new Link('s', upstream, upstream, { maxCalls: 1, secrets: new Secrets(), logger }, { changed() {} });
  onCleanup(() => link.close());
  await upstream.listAll('resources/list', 'resources');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  void link.wake({});
  await vi.advanceTimersByTimeAsync(61_000).finally(() => vi.useRealTimers());
  await expect.poll(() => link.health).toEqual({ status: 'down', error: 'the server s did not answer in time.' });
});

test("a URI that fits two servers' templates is read from neither", async () => {
  const keeper = (text, ...templates) =>
    canned({
      'resources/templates/list': { resourceTemplates: templates.map((uriTemplate) => ({ name: text, uriTemplate })) },
      'resources/read': { contents: [{ uri: 'db://any', text }] },
    });
  const { connect } = await gateway({
    servers: {
      shop: keeper('shop', 'db://tables/{name}', 'db://views/{name}', 'db://carts/{id}', 'db://carts/{+path}'),
      bank: keeper('bank', 'db://tables/{name}', 'db://views/{view}'),
    },
    profiles: { teller: { include: ['bank__*'] } },
  });
  const readAll = async (client) => {
    await client.listResourceTemplates();
    const read = (uri) => client.readResource({ uri }).then(({ contents }) => contents[0].text);
    const uris = ['db://tables/users', 'db://views/users', 'db://carts/1'];
    return Promise.all(uris.map((uri) => read(uri).catch(({ data }) => data.code)));
  };
  expect(await readAll(await connect())).toEqual(['conflict', 'conflict', 'shop']);
  expect((await readAll(await connect('--profile', 'teller'))).slice(0, 2)).toEqual(['bank', 'bank']);
});

test('a server without completions has no suggestions, since the endpoint says that it completes', async () => {
  const { connect } = await gateway({ servers: { s: canned({ 'prompts/list': { prompts: [{ name: 'greet' }] } }) } });
  const asked = { ref: { type: 'ref/prompt', name: 's__greet' }, argument: { name: 'who', value: 'a' } };
  expect(await (await connect()).complete(asked)).toEqual({ completion: { values: [] } });
});

test('structured content fits the output schema that each revision is shown', async () => {
  const outputs = {
    list: [{ type: 'array', items: { type: 'integer', maximum: 'BIG' } }, [1]],
    either: [{ anyOf: [{ type: 'object' }, { type: 'null' }] }, { n: 1 }],
    nothing: [undefined, null],
    record: [{ type: 'object' }, { n: 1 }],
  };
  const names = Object.keys(outputs);
  const tools = names.map((name) => ({ name, inputSchema: { type: 'object' }, outputSchema: outputs[name][0] }));
  const { join } = await gatewayTo(
    await cannedModern({
      'tools/list': { tools },
      'tools/call': ({ name }) => ({ content: [], structuredContent: outputs[name][1] }),
    }),
  );
  const results = async (way) => {
    const { client } = await join(way, 'ann');
    await client.listTools();
    return Promise.all(names.map(async (name) => (await client.callTool({ name })).structuredContent));
  };
  expect(await results('2026 http')).toEqual([[1], { n: 1 }, null, { n: 1 }]);
  expect(await results('2025 http')).toEqual([{ result: [1] }, { result: { n: 1 } }, { result: null }, { n: 1 }]);
});

test("no cache may give one token's resource to another, whatever its server says", async () => {
  const { join } = await gatewayTo(
    await cannedModern({
      'resources/list': { resources: [{ uri: 'a://b', name: 'b' }] },
      'resources/read': { contents: [], ttlMs: 5000, cacheScope: 'public' },
    }),
  );
  const { client } = await join('2026 http', 'ann');
  expect(await client.readResource({ uri: 'a://b' })).toMatchObject({ ttlMs: 5000, cacheScope: 'private' });
});

test('a server that declares resources and lists none serves its links, unless a filter hides them', async () => {
  const reading = (text) => ({ 'resources/read': { contents: [{ uri: 'a://linked', text }] } });
  const initialize = { protocolVersion: '2025-11-25', capabilities: { tools: {} } };
  const { connect } = await gateway({
    servers: { undeclared: canned({ initialize, ...reading('undeclared') }), s: canned(reading('declared')) },
    profiles: { blind: { exclude: ['s__a://*'] } },
  });
  const read = async (...flags) => (await connect(...flags)).readResource({ uri: 'a://linked' });
  expect((await read()).contents[0].text).toBe('declared');
  await expect(read('--profile', 'blind')).rejects.toThrow('No resource has the URI');
});

test('a tool with an invalid x-mcp-header is left out and logged, where its server would get headers', async () => {
  const header = (name, type = 'string') => ({ type, 'x-mcp-header': name });
  const properties = {
    fine: {
      a: header('A', 'integer'),
      'x-mcp-header': { type: 'object', properties: { b: header('B') }, default: header('') },
    },
    empty: { a: header('') },
    spaced: { a: header('A B') },
    twice: { a: header('Same'), b: header('SAME') },
    fraction: { a: header('A', 'number') },
    item: { a: { type: 'array', items: header('A') } },
    branch: { a: { anyOf: [{ properties: { b: header('B') } }] } },
  };
  const names = Object.keys(properties);
  const tools = names.map((name) => ({ name, inputSchema: { type: 'object', properties: properties[name] } }));
  const answers = { 'tools/list': { tools } };
  const { connect, server } = await gateway({ servers: { http: await cannedModern(answers), stdio: canned(answers) } });
  expect(await toolNames(await connect())).toEqual(['http__fine', ...names.map((name) => `stdio__${name}`)]);
  await expect
    .poll(() => loggedAbout(server, 'http'))
    .toEqual([expect.stringContaining('empty (inputSchema.properties.a.x-mcp-header)')]);
});
