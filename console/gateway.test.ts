import { expect, test } from 'vitest';
import { startBrowser } from '../testing/browser.ts';
import { consoleApi, signIn } from '../testing/console.ts';
import { gateway, scripted, toolNames } from '../testing/gateway.ts';

const HOSTILE = '<img src=x onerror=alert(1)>';
const OPERATOR = ['--name', 'ops', '--grant', '*/*', '--scope', 'operator'];

const config = {
  servers: {
    notes: scripted({ tools: ['add', 'read', 'delete', 'find', HOSTILE] }),
    wiki: scripted({ tools: ['find', 'edit'] }),
    broken: {
      command: process.execPath,
      args: ['-e', 'console.error("No", process.env.PLACE, process.argv[1]); process.exit(1)', 'SECRET-argument'],
      env: { PLACE: 'SECRET-environment' },
    },
    spare: scripted({}, { enabled: false }),
    forgotten: scripted(),
  },
  namespaces: {
    dev: {
      servers: ['notes', 'broken', 'spare'],
      exclude: ['notes__delete'],
      tools: { notes__add: { name: 'jot', pin: { team: 'SECRET-pin' } }, notes__find: { name: 'wiki__find' } },
    },
    docs: { servers: ['wiki'] },
  },
};

const serversOf = (endpoint: any): any[] => endpoint.namespaces.flatMap(({ servers }: any) => servers);
const toolsOf = (endpoint: any): any[] => serversOf(endpoint).flatMap(({ tools }) => tools);

test('an operator sees the tree, and switches a tool, a server and a namespace by keyboard', async () => {
  const place = await gateway(config);
  const client = await place.connect();
  await toolNames(client);
  const { page, faults } = await signIn(await startBrowser(), place.server.url, await place.token(...OPERATOR));
  await page.getByRole('link', { name: 'Gateway' }).press('Enter');
  const work = page.getByRole('region', { name: '/mcp/work' });
  const item = (name: string) => work.getByRole('listitem', { name, exact: true });
  await work.getByRole('button', { name: 'notes', exact: true }).press('Enter');
  expect(await item('Server broken').innerText()).toMatch(/Down.*Cannot reach the server broken/s);
  expect(await item('Server spare').innerText()).toMatch(/Not started.*Off in the configuration/s);
  expect(await item('Tool notes__add').innerText()).toMatch(/^jot.*renamed from notes__add.*Pinned: team/s);
  expect(await item('Tool notes__find').innerText()).toMatch(/Withheld.*find of notes and find of wiki/s);
  expect(await item('Tool notes__delete').innerText()).toMatch(/Not served.*Off in the configuration/s);
  expect(await item(`Tool notes__${HOSTILE}`).innerText()).toContain(HOSTILE);
  expect(await page.locator('main img').count()).toBe(0);
  await page.getByText('nobody reaches them: forgotten.').waitFor();

  async function flip(name: string, checked: boolean) {
    await work.getByRole('switch', { name, exact: true }).press('Space');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await work.getByRole('switch', { name, exact: true, checked }).and(page.locator(':focus')).waitFor();
  }
  await flip('tool notes__add', false);
  expect((await client.call('jot').catch((error) => ({ text: error.message }))).text).toContain('No tool is named');
  await flip('tool notes__add', true);
  expect((await client.call('jot')).json.name).toBe('add');
  await flip('server notes', false);
  expect(await toolNames(client)).toEqual(['wiki__find', 'wiki__edit']);
  expect(await item('Tool notes__add').innerText()).toMatch(/^jot.*Not served/s);
  await flip('namespace docs', false);
  expect(await toolNames(client)).toEqual([]);
  expect((await place.events('switch')).map(({ operator, name, on }) => [operator, name, on])).toEqual([
    ['ops', 'notes__add', false],
    ['ops', 'notes__add', true],
    ['ops', 'notes', false],
    ['ops', 'docs', false],
  ]);
  await page.setViewportSize({ width: 400, height: 800 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(400);
  expect(faults).toEqual([]);
});

test('whatever is switched off, the tools shown as served are those that a client is listed', async () => {
  const place = await gateway({
    servers: config.servers,
    namespaces: { ...config.namespaces, again: { servers: ['notes', 'postgres.query'], include: ['*e*'] } },
    endpoints: { work: { namespaces: ['dev', 'docs', 'again', 'postgres'] } },
  });
  const client = await place.connect('--grant', '*/*');
  const ask = consoleApi(place.server.url, await place.token(...OPERATOR));
  const switches = ['tool/wiki__find', 'namespace/postgres.schema', 'namespace/dev', 'server/postgres', 'server/notes'];
  for (const on of [false, true]) {
    for (const [kind, name] of switches.map((key) => key.split('/'))) {
      expect((await ask('switch', { kind, name, on })).status).toBe(200);
      const names = await toolNames(client);
      const [work] = (await ask('gateway')).json.endpoints;
      expect(new Set(toolsOf(work).flatMap(({ name, listed }) => (listed ? name : [])))).toEqual(new Set(names));
      expect(work.listed).toBe(names.length);
    }
  }
});

test('no secret of a server and no pinned value is sent, even where an error repeats it', async () => {
  const place = await gateway(config);
  const url = `${place.url}?k=SECRET-query`;
  const remote = { url, headers: { 'X-Team': 'SECRET-header\nbroken' } };
  const near = await gateway({
    servers: { ...config.servers, remote },
    namespaces: { ...config.namespaces, far: { servers: ['remote'] } },
  });
  await toolNames(await near.connect());
  const { text, json } = await consoleApi(near.server.url, await near.token(...OPERATOR))('gateway');
  const errors = serversOf(json.endpoints[0]).flatMap(({ health }) => health.error ?? []);
  expect(errors).toEqual([expect.stringContaining('No [redacted] [redacted]'), expect.stringContaining('remote')]);
  expect(text).not.toContain('SECRET');
});

test('a tool that leads back to its endpoint is shown as withheld', async () => {
  const servers = { notes: scripted() };
  const near = await gateway({ servers });
  const far = await gateway({ servers: { near: await near.entry() } });
  await toolNames(await far.connect());
  near.configure({ servers: { ...servers, far: await far.entry() } });
  const ask = consoleApi(near.server.url, await near.token(...OPERATOR));
  await expect
    .poll(async () => toolsOf((await ask('gateway')).json.endpoints[0]))
    .toMatchObject([
      { name: 'notes__echo', listed: true },
      { name: 'far__near__notes__echo', listed: false, withheld: expect.stringContaining('round in a loop') },
    ]);
});

test('only operators of everything see or switch the gateway, and only what it has or had', async () => {
  const place = await gateway({ servers: { notes: scripted(), wiki: scripted() } });
  const narrow = consoleApi(place.server.url, await place.token('--scope', 'operator'));
  const off = { kind: 'server', name: 'notes', on: false };
  expect([(await narrow('gateway')).status, (await narrow('switch', off)).status]).toEqual([403, 403]);
  const ask = consoleApi(place.server.url, await place.token(...OPERATOR));
  expect((await ask('switch', { ...off, name: 'absent' })).status).toBe(404);
  expect(await place.events('switch')).toEqual([]);

  await ask('switch', off);
  place.configure({ servers: { wiki: scripted() } });
  await expect.poll(async () => serversOf((await ask('gateway')).json.endpoints[0])).toHaveLength(1);
  expect((await ask('gateway')).json.off).toEqual([{ kind: 'server', name: 'notes' }]);
  await ask('switch', { ...off, on: true });
  expect((await ask('gateway')).json.off).toEqual([]);
});
