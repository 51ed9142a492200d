import { text } from 'node:stream/consumers';
import { beforeAll, describe, expect, it } from 'vitest';
import { workspace } from '../../testing/cutover.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';
import { CLIENT, identityProvider, passOn, serveOnLoopback } from '../../testing/identity.ts';
import { AccessToken } from './access-token.ts';

let provider: Awaited<ReturnType<typeof identityProvider>>;
beforeAll(async () => {
  provider = await identityProvider();
});

describe('OAuth client credentials', () => {
  function accessToken(url: string, settings = {}, clock = Date.now) {
    const oauth = {
      ...CLIENT,
      tokenUrl: `${provider.issuer}/token`,
      scopes: [],
      secretIn: 'header' as const,
      resource: url,
    };
    provider.grants.length = 0;
    return new AccessToken({ ...oauth, ...settings }, url, () => {}, clock);
  }
  const mirror = () => serveOnLoopback((request, response) => response.end(request.headers.authorization));

  it('signs one gateway in to another, and keeps the secret and the token out of the log', async () => {
    const rules = [{ claims: { scope: 'mcp' }, endpoints: ['work'] }];
    const inner = await gateway({ servers: { notes: scripted() }, signIn: { issuer: provider.issuer, rules } });
    let token = '';
    const front = await serveOnLoopback((request, response) => {
      token = request.headers.authorization!.slice('Bearer '.length);
      passOn(request, response, inner.server.url);
    });
    const oauth = { ...CLIENT, issuer: provider.issuer, scopes: ['mcp'], resource: inner.url };
    const outer = await gateway({ servers: { lab: { url: `${front}/mcp/work`, oauth } } });
    const client = await outer.connect();
    expect(await toolNames(client)).toEqual(['lab__notes__echo']);
    expect((await client.call('lab__notes__echo', { a: token, b: CLIENT.clientSecret })).isError).toBe(false);
    expect(await inner.events('call')).toMatchObject([{ caller: 'user/robot' }]);
    expect((await outer.events('call'))[0].arguments).toEqual({ a: '[redacted]', b: '[redacted]' });
  });

  it('asks once for concurrent first calls, and renews before the end even through an outage', async () => {
    const url = await mirror();
    let now = 0;
    const { fetch } = accessToken(url, { audience: 'lab' }, () => now);
    const sent = async () => (await fetch(url)).text();
    const first = new Set(await Promise.all([sent(), sent(), sent()]));
    now = 500_000;
    expect([...first]).toEqual([await sent()]);
    expect(provider.grants).toMatchObject([{ audience: 'lab' }]);

    now = 570_000;
    provider.down = true;
    expect([...first]).toEqual([await sent()]);
    provider.down = false;
    await expect.poll(async () => first.has(await sent())).toBe(false);
    expect(provider.grants).toHaveLength(2);
  });

  it('repeats a request once after a 401, and after nothing else', async () => {
    const seen: string[] = [];
    const statuses = [401, 200, 500, 401, 401];
    const url = await serveOnLoopback(async (request, response) => {
      seen.push(`${await text(request)} ${request.headers.authorization}`);
      response.writeHead(statuses.shift()!).end();
    });
    const { fetch } = accessToken(url, { secretIn: 'body' });
    for (const [body, status] of Object.entries({ a: 200, b: 500, c: 401 })) {
      expect((await fetch(url, { method: 'POST', body })).status).toBe(status);
    }
    expect(seen.map((line) => line[0]).join('')).toBe('aabcc');
    expect(seen[0]).not.toBe(seen[1]);
    expect(provider.grants).toHaveLength(3);
  });

  it('says why the provider refused', async () => {
    const url = await mirror();
    await expect(accessToken(url, { clientSecret: 'wrong' }).fetch(url)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('invalid_client'),
    });
  });

  it('sends no credential to another origin after a redirect', async () => {
    let strayed = 0;
    let redirected = 0;
    const elsewhere = await serveOnLoopback((_, response) => response.end(String(++strayed)));
    const url = await serveOnLoopback((_, response) =>
      response.writeHead(307, { location: elsewhere }).end(String(++redirected)),
    );
    const { connect } = await gateway({
      servers: {
        fixed: { url, headers: { 'X-Api-Key': 'a-static-key' } },
        old: { url, transport: 'sse', headers: { 'X-Api-Key': 'a-static-key' } },
        own: { url, callers: { one: { headers: { 'X-Api-Key': 'a-key-of-ones-own' } } } },
        bearer: { url, oauth: { ...CLIENT, issuer: provider.issuer, resource: url } },
        secret: { url, oauth: { ...CLIENT, tokenUrl: url, secretIn: 'body' } },
      },
    });
    expect(await toolNames(await connect('--name', 'one'))).toEqual([]);
    expect(redirected).toBeGreaterThanOrEqual(5);
    expect(strayed).toBe(0);
  });
});

it('follows a redirect within the origin, with its credentials', async () => {
  const inner = await gateway({ servers: { notes: scripted() } });
  const front = await serveOnLoopback((request, response) =>
    request.url === '/old'
      ? response.writeHead(307, { location: '/mcp/work' }).end()
      : passOn(request, response, inner.server.url),
  );
  const { connect } = await gateway({ servers: { lab: { ...(await inner.entry()), url: `${front}/old` } } });
  expect(await toolNames(await connect())).toEqual(['lab__notes__echo']);
});

describe('credentials per caller', () => {
  const notes = (callers: object) => ({ servers: { notes: scripted({}, { env: { SHARED: 'yes' }, callers }) } });

  it('gives each caller a process with its own, hides the server from others, and follows a reload', async () => {
    const { connect, configure, events } = await gateway(
      notes({ one: { env: { PAT: 'first-value' } }, two: { env: { OTHER: 'x' } } }),
    );
    const [one, two, none] = [
      await connect('--name', 'one'),
      await connect('--name', 'two'),
      await connect('--name', 'constructor'),
    ];
    expect((await one.call('notes__echo')).json.env).toMatchObject({ SHARED: 'yes', PAT: 'first-value' });
    expect((await two.call('notes__echo')).json.env).not.toHaveProperty('PAT');
    expect(await toolNames(none)).toEqual([]);
    expect((await none.call('notes__echo')).json.code).toBe('unknown_tool');

    configure(notes({ one: { env: { PAT: 'second-value' } } }));
    await expect.poll(() => toolNames(two), { timeout: 5000 }).toEqual([]);
    expect((await one.call('notes__echo', { text: 'second-value' })).json.env.PAT).toBe('second-value');
    expect((await events('call')).at(-1).arguments).toEqual({ text: '[redacted]' });
  });

  it("sends each caller's own header in place of the shared one", async () => {
    const inner = await gateway({ servers: { notes: scripted() } });
    const as = async (name: string) => `Bearer ${await inner.token('--name', name)}`;
    const callers = {
      one: { headers: { authorization: await as('inner-one') } },
      two: { headers: { Authorization: await as('inner-two') } },
    };
    const { connect } = await gateway({
      servers: { lab: { url: inner.url, headers: { Authorization: await as('shared') }, callers } },
    });
    for (const name of ['one', 'two']) await (await connect('--name', name)).call('lab__notes__echo');
    expect(await inner.events('call')).toMatchObject([{ caller: 'inner-one' }, { caller: 'inner-two' }]);
  });
});

it.each([
  [{ command: 'x', transport: 'sse' }, 'transport: goes only with `url`'],
  [{ url: 'https://lab.example', oauth: CLIENT }, 'needs either `tokenUrl` or `issuer`'],
  [{ url: 'https://lab.example', callers: { one: { env: { A: 'b' } } } }, 'one.env: goes only with `command`'],
  [{ command: 'x', callers: { one: {} } }, 'one: needs `env`'],
  [
    { url: 'https://lab.example', headers: { Authorization: 'x' }, oauth: { ...CLIENT, issuer: 'https://id.example' } },
    'cannot go with `oauth`',
  ],
])('refuses the server %j', async (lab, message) => {
  expect((await workspace({ servers: { lab } }).cli('token', 'list')).stderr).toContain(message);
});
