import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../../testing/cleanup.ts';
import { connectClient } from '../../testing/cutover.ts';
import { gateway, reference, scripted, toolNames } from '../../testing/gateway.ts';
import { MAX_REQUEST_BYTES } from '../mcp/message.ts';

const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

describe('the real everything, filesystem and memory servers', () => {
  async function innermost() {
    const folder = tempDir();
    writeFileSync(join(folder, 'a b.txt'), 'from a file');
    const servers = {
      everything: reference('everything'),
      files: reference('filesystem', [folder]),
      memory: reference('memory', [], { env: { MEMORY_FILE_PATH: join(folder, 'memory.jsonl') } }),
    };
    const namespaces = {
      play: { servers: ['everything'] },
      disk: { servers: ['files', 'memory'] },
      notes: { servers: ['memory'] },
    };
    return { folder, inner: await gateway({ name: 'inner', servers, namespaces }) };
  }

  async function exercise(client, prefix: string, folder: string) {
    const names = await toolNames(client);
    expect(new Set(names).size).toBe(names.length);
    expect(names.filter((name) => name.length > 64)).toEqual([]);
    const named = (end: string) => names.find((name) => name.endsWith(end));
    expect((await client.call(named('everything__echo'), { message: 'hello' })).text).toContain('hello');
    expect((await client.call(named('read_text_file'), { path: join(folder, 'a b.txt') })).text).toBe('from a file');
    await client.call(named('create_entities'), {
      entities: [{ name: 'shop', entityType: 'product', observations: [] }],
    });
    expect((await client.call(named('read_graph'))).text).toContain('shop');

    const { resources } = await client.listResources();
    expect((await client.readResource({ uri: resources[0].uri })).contents[0].uri).toBe(resources[0].uri);
    const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
    expect((await client.readResource({ uri: uriTemplate.replace(/\{.*\}/, '3') })).contents).toHaveLength(1);
    expect((await client.getPrompt({ name: `${prefix}everything__simple-prompt` })).messages).toHaveLength(1);
    await expect(client.readResource({ uri: 'nothing://here' })).rejects.toThrow();
    return names;
  }

  test('work through one endpoint of several namespaces', async () => {
    const { inner, folder } = await innermost();
    await exercise(await inner.connect(), '', folder);
    expect((await inner.events('call')).map(({ server, tool }) => `${server} ${tool}`)).toEqual(
      expect.arrayContaining(['everything everything__echo', 'files files__read_text_file', 'everything prompts/get']),
    );
  });

  test('work through three nested gateways, whose logs show the path', async () => {
    const { inner, folder } = await innermost();
    const middle = await gateway({ name: 'middle', servers: { 'the-lab-network': await inner.entry() } });
    const config = { name: 'outer', servers: { 'the-main-office': await middle.entry() } };
    const outer = await gateway(config);
    const client = await outer.connect();
    const names = await exercise(client, 'the-main-office__the-lab-network__', folder);
    expect(names.filter((name) => /^the-main-office__the_\w{8}_/.test(name)).length).toBeGreaterThan(0);
    expect(JSON.stringify(await client.listTools())).not.toContain('cutover/');
    expect(await toolNames(await (await gateway(config)).connect())).toEqual(names);

    const [call] = await inner.events('call');
    expect(call.via.map((hop) => hop.split('#')[0])).toEqual(['outer/work', 'middle/work']);
  });
});

test('a loop from A to B to A is refused by name, and hides nothing else', async () => {
  const own = { own: scripted() };
  const a = await gateway({ name: 'a', servers: own });
  const b = await gateway({ name: 'b', servers: { ...own, a: await a.entry() } });
  const client = await a.connect();
  await toolNames(await b.connect());
  a.configure({ name: 'a', servers: { ...own, b: await b.entry() } });
  await expect.poll(() => toolNames(client), { timeout: 10_000 }).toEqual(['own__echo', 'b__own__echo']);
  expect((await client.call('b__a__own__echo')).json).toMatchObject({
    code: 'loop',
    message: expect.stringContaining('a/work → b/work → a/work'),
  });
});

test('a gateway that is its own server says so', async () => {
  const self = await gateway({ name: 'self', servers: { own: scripted() } });
  self.configure({ name: 'self', servers: { own: scripted(), again: await self.entry() } });
  await expect.poll(() => self.server.output.stderr).toContain('reloaded');
  const client = await self.connect();
  expect(await toolNames(client)).toEqual(['own__echo']);
  expect((await client.call('again__own__echo')).json.message).toContain('self/work → self/work');
});

test('every page is read, and a cursor that repeats ends the listing', async () => {
  const tools = Array.from({ length: 7 }, (_, index) => `t${index}`);
  const { connect } = await gateway({ servers: { s: scripted({ tools, pageSize: 2, repeatCursor: true }) } });
  expect(await toolNames(await connect())).toEqual(tools.map((name) => `s__${name}`));
});

test('a new tool shows, whether or not its server says so', async () => {
  const client = await (await gateway({ servers: { s: scripted() } })).connect();
  await client.call('s__echo', { add: 'told', announce: true });
  await expect.poll(() => toolNames(client)).toContain('s__told');
  await client.call('s__echo', { add: 'untold' });
  await expect.poll(async () => (await client.call('s__untold')).isError, { timeout: 5000 }).toBe(false);
});

test('dead and hanging servers hide no other, and unknown, unavailable and busy are three errors', async () => {
  const servers = {
    dead: { command: 'no-such-program' },
    stuck: scripted({ hang: true }),
    good: scripted({}, { maxCalls: 1 }),
  };
  const client = await (await gateway({ servers })).connect();
  expect((await client.call('good__echo')).isError).toBe(false);
  expect(await toolNames(client)).toEqual(['good__echo']);
  const codes = await Promise.all(
    ['good__nope', 'nope', 'dead__echo'].map(async (name) => (await client.call(name)).json.code),
  );
  expect(codes).toEqual(['unknown_tool', 'unknown_tool', 'unavailable']);
  const both = await Promise.all([1, 2].map(() => client.call('good__echo', { sleep: 500 })));
  expect(both.map(({ json }) => json.code).sort()).toEqual(['busy', undefined]);
});

test('two first calls start one child, which gets none of our secrets, and whose own children end with it', async () => {
  const [startsFile, grandchildFile] = ['starts', 'grandchild'].map((name) => join(tempDir(), name));
  process.env.GATEWAY_SECRET = 'only-ours';
  const { connect, server } = await gateway({
    servers: { s: scripted({ startsFile, grandchildFile }, { env: { OWN: 'given' } }) },
  });
  const client = await connect();
  const [{ json }] = await Promise.all([client.call('s__echo'), client.call('s__echo')]);
  expect(readFileSync(startsFile, 'utf8')).toBe(`${json.pid}\n`);
  expect([json.env.OWN, json.env.GATEWAY_SECRET]).toEqual(['given', undefined]);
  const pids = [json.pid, readFileSync(grandchildFile, 'utf8')];
  expect(pids.map(isRunning)).toEqual([true, true]);
  await server.stop();
  await expect.poll(() => pids.map(isRunning)).toEqual([false, false]);
});

test('a call during which the child dies is not repeated, and the next starts it again', async () => {
  const startsFile = join(tempDir(), 'starts');
  const client = await (await gateway({ servers: { s: scripted({ startsFile }) } })).connect();
  expect((await client.call('s__echo', { exit: true })).json.code).toBe('unavailable');
  expect((await client.call('s__echo')).isError).toBe(false);
  expect(readFileSync(startsFile, 'utf8').trim().split('\n')).toHaveLength(2);
});

test('a server is shared, unless it is per caller', async () => {
  const { connect } = await gateway({ servers: { shared: scripted(), own: scripted({}, { perCaller: true }) } });
  const clients = [await connect(), await connect()];
  const pids = async (tool) =>
    new Set(await Promise.all([...clients, ...clients].map(async (client) => (await client.call(tool)).json.pid))).size;
  expect([await pids('shared__echo'), await pids('own__echo')]).toEqual([1, 2]);
});

test("a caller's token does not go to a server, even one that would take it", async () => {
  const config = { servers: { s: scripted() }, endpoints: { work: { namespaces: ['all'] } } };
  const { url, server, configure, token, events } = await gateway(config);
  configure({
    servers: { ...config.servers, next: { url } },
    namespaces: { all: { servers: ['s'] }, outer: { servers: ['next'] } },
    endpoints: { ...config.endpoints, outer: { namespaces: ['outer'] } },
  });
  await expect.poll(() => server.output.stderr, { timeout: 5000 }).toContain('reloaded');
  const client = await connectClient(`${server.url}/mcp/outer`, await token('--endpoint', 'outer'));
  expect((await client.call('next__s__echo')).json.code).toBe('unavailable');
  expect((await events('call')).map(({ endpoint }) => endpoint)).toEqual(['outer']);
});

test('a session goes on after an oversized request', async () => {
  const client = await (await gateway({ servers: { s: scripted() } })).connect();
  const { pid } = (await client.call('s__echo')).json;
  await expect(client.call('s__echo', { text: 'x'.repeat(MAX_REQUEST_BYTES) })).rejects.toThrow();
  expect((await client.call('s__echo')).json.pid).toBe(pid);
});
