import { expect, test } from 'vitest';
import { product, workspace } from '../../testing/cutover.ts';
import { gateway, reference, scripted, toolNames } from '../../testing/gateway.ts';

const notes = scripted({ tools: ['add', 'delete'] });

test('a hidden resource is not read by another spelling of its URI, nor through a hidden template', async () => {
  const documents = 'demo://resource/static/document';
  const text = 'e__demo://resource/dynamic/text/{resourceId}';
  const { connect } = await gateway({
    servers: { e: reference('everything') },
    profiles: {
      most: { exclude: [`e__${documents}/architecture.md`, text] },
      few: { include: ['e__demo://resource/dynamic/blob/*', text] },
    },
  });
  const readable = async (profile, uris) => {
    const client = await connect('--profile', profile);
    await client.listResources();
    const reads = await Promise.allSettled(uris.map((uri) => client.readResource({ uri })));
    return uris.filter((_, index) => reads[index].status === 'fulfilled');
  };
  const spellings = [
    `${documents}/architecture.md`,
    `${documents}/./architecture.md`,
    `${documents}/architec\tture.md`,
    'DEMO://resource/static/document/architecture.md',
    'demo://resource/dynamic/blob/../../static/document/architecture.md',
  ];
  const [aText, aBlob] = ['text', 'blob'].map((kind) => `demo://resource/dynamic/${kind}/1`);
  expect.soft(await readable('most', [...spellings, aText, aBlob])).toEqual([aBlob]);
  expect(await readable('few', [...spellings, aText, aBlob])).toEqual([aText, aBlob]);
});

test('neither a profile nor a switch lifts a pin', async () => {
  const { connect, succeed } = await gateway({
    servers: { notes },
    namespaces: {
      dev: { servers: ['notes'], tools: { notes__add: { pin: { team: 'platform' } } } },
      ops: { servers: ['notes'] },
    },
    profiles: { ops: { namespaces: ['ops'] } },
  });
  const clients = [await connect('--profile', 'ops'), await connect()];
  for (const client of clients) {
    expect((await client.call('notes__add', { team: 'other' })).json.code).toBe('invalid_arguments');
    expect((await client.call('notes__add')).json.given).toEqual({ team: 'platform' });
    await succeed('switch', 'namespace', 'dev', 'off');
  }
});

test('a pin on a pattern, which would never apply, is a configuration error', async () => {
  const namespaces = { all: { servers: ['notes'], tools: { 'notes__*': { pin: { team: 'platform' } } } } };
  const { cli } = workspace({ servers: { notes }, namespaces });
  expect(await cli('token', 'create', '--name', 'bot')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not a pattern'),
  });
});

test('a tool is switched off by the name that callers see, too', async () => {
  const { connect, succeed } = await gateway({
    servers: { notes, long: scripted({ tools: ['x'.repeat(70)] }) },
    namespaces: { all: { servers: ['notes', 'long'], tools: { notes__add: { name: 'jot' } } } },
  });
  const client = await connect();
  for (const name of (await toolNames(client)).reverse()) {
    await succeed('switch', 'tool', name, 'off');
    expect((await client.call(name)).json.code).toBe('unknown_tool');
  }
  expect(await toolNames(client)).toEqual([]);
});

test('a group of database tools that is switched off is off where a namespace has them all', async () => {
  const { connect, succeed } = await gateway({
    products: { shop: product('postgres://nobody@127.0.0.1:1/none') },
    namespaces: { db: { servers: ['postgres'] } },
  });
  await succeed('switch', 'server', 'postgres.query', 'off');
  const names = await toolNames(await connect());
  expect([names.includes('query'), names.includes('estimate_bloat')]).toEqual([false, true]);
});

test('overrides do not conflict across different servers, nor with a disabled namespace', async () => {
  const same = scripted({}, { prefix: '' });
  const renaming = (server, name) => ({ servers: [server], tools: { echo: { name } } });
  const { connect } = await gateway({
    servers: { one: same, two: same },
    namespaces: {
      a: renaming('one', 'first'),
      b: renaming('two', 'second'),
      c: { ...renaming('one', 'old'), enabled: false },
    },
  });
  expect(await toolNames(await connect())).toEqual(['first', 'second']);
});
