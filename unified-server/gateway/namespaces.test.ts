import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../../testing/cleanup.ts';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';
import { groups } from '../tools/groups.ts';
import { builtInNames } from './config.ts';

const notes = scripted({ tools: ['add', 'delete', 'search_all'] });

test('a name with several separators goes by the table', async () => {
  const client = await (
    await gateway({ servers: { a: scripted({ tools: ['b__one'] }), a__b: scripted({ tools: ['two'] }) } })
  ).connect();
  expect([(await client.call('a__b__one')).json.name, (await client.call('a__b__two')).json.name]).toEqual([
    'b__one',
    'two',
  ]);
});

test('two tools that end up with one name are both withheld, with the reason', async () => {
  const servers = { one: scripted({ tools: ['same', 'other'] }, { prefix: '' }), two: scripted() };
  const client = await (
    await gateway({ servers, namespaces: { all: { servers: ['one', 'two'], tools: { two__echo: { name: 'same' } } } } })
  ).connect();
  expect(await toolNames(client)).toEqual(['other']);
  expect((await client.call('same')).json).toMatchObject({
    code: 'conflict',
    message: expect.stringContaining('same of one and echo of two'),
  });
});

test('overrides from two namespaces add up, and a pinned argument is neither shown nor taken', async () => {
  const namespaces = {
    dev: {
      servers: ['notes'],
      exclude: ['notes__delete', '*search*'],
      tools: { notes__add: { name: 'jot', pin: { team: 'platform' } } },
    },
    ops: {
      servers: ['notes'],
      include: ['notes__a*'],
      tools: { notes__add: { description: 'Jots.', annotations: { readOnlyHint: false } } },
    },
  };
  const client = await (await gateway({ servers: { notes }, namespaces })).connect();
  const inputSchema = { type: 'object', properties: { text: { type: 'string' } }, required: [] };
  expect((await client.listTools()).tools).toEqual([
    { name: 'jot', description: 'Jots.', annotations: { readOnlyHint: false }, inputSchema },
  ]);
  expect((await client.call('jot', { text: 'a' })).json).toMatchObject({
    name: 'add',
    given: { text: 'a', team: 'platform' },
  });
  expect((await client.call('jot', { team: 'other' })).json.code).toBe('invalid_arguments');
  for (const hidden of ['notes__add', 'notes__delete', 'notes__search_all', 'delete'])
    expect((await client.call(hidden)).json.code).toBe('unknown_tool');
});

test.each([
  [
    { a: { tools: { notes__add: { pin: { team: 1 } } } }, b: { tools: { notes__add: { pin: { team: 2 } } } } },
    'pin.team: conflicts with the namespace a',
  ],
  [
    { a: { tools: { notes__add: { name: 'x' } } }, b: { tools: { notes__add: { name: 'y' } } } },
    'name: conflicts with the namespace a',
  ],
  [{ a: { tools: { notes__add: { name: 'x' }, notes__delete: { name: 'x' } } } }, 'is also the new name of notes__add'],
  [{ a: { exclude: ['delete'] } }, 'must start with one of: notes__'],
  [{ a: { servers: ['note'] } }, 'Did you mean "notes"?'],
  [{ a: { middleware: [{ module: 'missing.js' }] } }, 'missing.js cannot be loaded'],
  [{ postgres: {} }, 'is built in'],
])('%j is a configuration error', async (given, message) => {
  const namespaces = Object.fromEntries(
    Object.entries(given).map(([name, entry]) => [name, { servers: ['notes'], ...entry }]),
  );
  const { cli } = workspace({
    servers: { notes },
    namespaces,
    endpoints: { work: { namespaces: Object.keys(given) } },
  });
  expect(await cli('serve')).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

describe('middleware', () => {
  const through = async (...middleware) =>
    gateway({ servers: { notes }, namespaces: { all: { servers: ['notes'], middleware } } });

  test('limits the rate of each token apart', async () => {
    const { connect } = await through({ rateLimit: { calls: 2, per: '1h' } });
    const [one, other] = [await connect(), await connect()];
    const codes = [];
    for (const client of [one, one, one, other]) codes.push((await client.call('notes__add')).json.code);
    expect(codes).toEqual([undefined, undefined, 'rate_limited', undefined]);
  });

  test('stops a slow call', async () => {
    const client = await (await through({ timeout: '200ms' })).connect();
    await toolNames(client);
    expect((await client.call('notes__add', { sleep: 20_000 })).json.code).toBe('timeout');
  });

  test("of a user's own changes a call or refuses it", async () => {
    const module = join(tempDir(), 'stamp.mjs');
    writeFileSync(
      module,
      `export default (call, context, next) => {
        if (call.tool === 'notes__delete') throw new Error('Not on a Friday.');
        return next({ ...call, arguments: { ...call.arguments, by: context.principal.name } });
      }`,
    );
    const client = await (await through({ module })).connect('--name', 'bot');
    expect((await client.call('notes__add')).json.given).toEqual({ by: 'bot' });
    expect((await client.call('notes__delete')).json).toMatchObject({ code: 'forbidden', message: 'Not on a Friday.' });
  });
});

describe('with the database tools beside other servers', async () => {
  const database = await fixtureDatabase();
  const config = {
    products: { shop: product(database.url) },
    servers: { notes },
    namespaces: { dev: { servers: ['notes'] } },
    endpoints: { work: { namespaces: ['dev', 'postgres', 'postgres.query'] } },
    profiles: {
      bot: { namespaces: ['dev'], exclude: ['notes__delete'] },
      analyst: { namespaces: ['postgres.query'] },
      searcher: { exposure: 'dynamic', exclude: ['notes__delete'] },
    },
  };
  const select = { product: 'shop', sql: 'select 1' };

  test('each group is a namespace, each tool is listed once, and grants still hold', async () => {
    expect(builtInNames.slice(1)).toEqual([...Object.keys(groups), 'own'].map((group) => `postgres.${group}`));
    const { connect } = await gateway(config);
    const [granted, ungranted] = [await connect('--grant', 'shop/prod'), await connect()];
    expect(await toolNames(granted)).toHaveLength(60);
    expect([
      (await granted.call('query', select)).json.rows,
      (await ungranted.call('query', select)).json.code,
    ]).toEqual([[[1]], 'unknown_target']);
  });

  test('a profile decides what is listed and what can be called, on every endpoint', async () => {
    const { connect, token, server, configure } = await gateway(config);
    const flags = ['--grant', 'shop/prod', '--endpoint', '/mcp', '--profile'];
    const bots = [
      await connect(...flags, 'bot'),
      await connectClient(`${server.url}/mcp`, await token(...flags, 'bot')),
    ];
    expect([await toolNames(bots[0]), await toolNames(bots[1])]).toEqual([['notes__add', 'notes__search_all'], []]);
    for (const bot of bots)
      for (const tool of ['query', 'notes__delete'])
        expect((await bot.call(tool, select)).json.code).toBe('unknown_tool');
    expect(await toolNames(await connect(...flags, 'analyst'))).toEqual(groups.query.map(({ name }) => name));

    configure({ ...config, profiles: {} });
    await expect.poll(async () => (await bots[0].call('notes__add')).json.code, { timeout: 5000 }).toBe('forbidden');
  });

  test('dynamic exposure searches, describes and calls what the profile shows, and logs the real call', async () => {
    const { connect, events } = await gateway(config);
    const client = await connect('--grant', 'shop/prod', '--profile', 'searcher');
    expect(await toolNames(client)).toEqual(['search_tools', 'describe_tool', 'call_tool']);
    const search = async (query) =>
      (await client.call('search_tools', { query, limit: 100 })).json.tools.map(({ name }) => name);
    expect((await search('bloat'))[0]).toBe('estimate_bloat');
    expect(await search('notes delete')).not.toContain('notes__delete');
    expect(await search('')).toHaveLength(59);
    expect((await client.call('describe_tool', { name: 'query' })).json.inputSchema.required).toContain('sql');
    for (const tool of ['describe_tool', 'call_tool'])
      expect((await client.call(tool, { name: 'notes__delete' })).json.code).toBe('unknown_tool');
    expect((await client.call('call_tool', { name: 'query', arguments: select })).json.rows).toEqual([[1]]);
    expect((await events('call')).at(-1)).toMatchObject({ tool: 'query', product: 'shop', arguments: select });
  });

  test('a switch holds from the next call', async () => {
    const { connect, succeed, cli } = await gateway(config);
    const client = await connect();
    await succeed('switch', 'namespace', 'postgres', 'off');
    await succeed('switch', 'tool', 'notes__delete', 'off');
    expect(await toolNames(client)).toEqual(['notes__add', 'notes__search_all']);
    expect((await client.call('notes__delete')).json.code).toBe('unknown_tool');
    await succeed('switch', 'tool', 'notes__delete', 'on');
    expect((await client.call('notes__delete')).isError).toBe(false);
    expect((await cli('switch', 'tool', 'note__delete', 'off')).status).toBe(2);
  });
});

test('an edit applies without a restart and keeps unchanged servers, and a bad one changes nothing', async () => {
  const { connect, configure, server, dir, token } = await gateway({ servers: { notes } });
  const client = await connect();
  const { pid } = (await client.call('notes__add')).json;
  configure({
    servers: { notes, more: scripted() },
    endpoints: { work: { namespaces: ['all'] }, home: { namespaces: ['all'] } },
  });
  await expect.poll(() => toolNames(client), { timeout: 10_000 }).toContain('more__echo');
  expect(
    await toolNames(await connectClient(`${server.url}/mcp/home`, await token('--endpoint', 'home'))),
  ).toHaveLength(4);

  writeFileSync(join(dir, 'cutover.yaml'), 'servers:\n  notes: { comand: x }\n');
  await expect
    .poll(() => server.output.stderr, { timeout: 5000 })
    .toMatch(/stays as it was.*cutover.yaml:2: servers.notes.comand/);
  expect((await client.call('notes__add')).json.pid).toBe(pid);
});

test.each([
  [{ notes__ad: { pin: { team: 'platform' } } }, 'pins notes__ad,'],
  [{ notes__add: { pin: { taem: 'platform' } } }, 'pins "taem" of notes__add,'],
])('a pin that applies to nothing withholds its server, and no other: %j', async (tools, message) => {
  const config = { servers: { notes, other: scripted() }, namespaces: { all: { servers: ['notes', 'other'], tools } } };
  const client = await (await gateway(config)).connect();
  expect(await toolNames(client)).toEqual(['other__echo']);
  expect((await client.call('notes__add', { team: 'theirs' })).json.message).toContain(message);
});

test.each([
  [{ profiles: { bot: { exclude: ['note__delete'] } } }, 'profiles.bot.exclude.0: names no server'],
  [
    { servers: { lab: { url: 'https://me:hunter2@lab.example/mcp' } } },
    'servers.lab.url: may not hold a user or password',
  ],
])('%j is refused', async (more, message) => {
  const { status, stderr } = await workspace({ servers: { notes }, ...more }).cli('serve');
  expect([status, stderr.includes(message), stderr.includes('hunter2')]).toEqual([2, true, false]);
});
