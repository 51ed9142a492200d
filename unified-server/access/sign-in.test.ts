import { ClientCredentialsProvider } from '@modelcontextprotocol/sdk/client/auth-extensions.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { UnsecuredJWT } from 'jose';
import { beforeAll, describe, expect, it } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';
import { CLIENT, identityProvider, passOn, serveOnLoopback } from '../../testing/identity.ts';
import { principalOf } from './claims.ts';
import { signInSchema } from './sign-in-config.ts';

let provider: Awaited<ReturnType<typeof identityProvider>>;
let cutover: Awaited<ReturnType<typeof gateway>>;

const everyone = { claims: { sub: '*' }, endpoints: ['work'] };
const servers = { notes: scripted({ tools: ['read', 'write'] }) };
const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const post = (url: string, headers = {}) =>
  fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'notes__read' } }),
  });
const statusOf = async (url: string, token: string) => (await post(url, bearer(token))).status;

beforeAll(async () => {
  provider = await identityProvider();
  cutover = await gateway({
    servers,
    products: { shop: product('postgres://nobody@127.0.0.1/unused') },
    profiles: { reader: { exclude: ['notes__write'] } },
    signIn: {
      issuer: provider.issuer,
      requestScopes: ['mcp'],
      rules: [
        { claims: { groups: 'dba' }, grants: ['shop/prod'], scopes: ['admin'] },
        { claims: { groups: ['dev', 'ops'] }, endpoints: ['work'] },
        { claims: { client_id: CLIENT.clientId }, endpoints: ['work'], profile: 'reader' },
      ],
    },
  });
});

describe('sign-in', () => {
  it("lets the SDK's client find the provider from a 401, and gives it its rule's profile", async () => {
    const client = new Client({ name: 'test', version: '1' });
    // The SDK leaves out the encoding that OAuth asks for.
    const authProvider = new ClientCredentialsProvider({
      ...CLIENT,
      expectedIssuer: provider.issuer,
      clientSecret: encodeURIComponent(CLIENT.clientSecret),
    });
    await client.connect(new StreamableHTTPClientTransport(new URL(cutover.url), { authProvider }));
    onCleanup(() => client.close());
    expect(await toolNames(client)).toEqual(['notes__read']);
    expect(provider.grants.at(-1)).toMatchObject({ resource: cutover.url });
  });

  it('has metadata for each endpoint, and names it in the challenge', async () => {
    const metadata = `${cutover.server.url}/.well-known/oauth-protected-resource/mcp`;
    expect((await post(cutover.url)).headers.get('www-authenticate')).toBe(
      `Bearer realm="cutover", resource_metadata="${metadata}/work", scope="mcp"`,
    );
    expect(await (await fetch(metadata)).json()).toMatchObject({
      resource: `${cutover.server.url}/mcp`,
      authorization_servers: [provider.issuer],
    });
    expect((await fetch(`${metadata}/other`)).status).toBe(404);
  });

  it('gives the grants and scopes of the rule, under a name that no token can have', async () => {
    const url = `${cutover.server.url}/mcp`;
    const client = await connectClient(url, await provider.sign({ aud: url, sub: 'stdio', groups: ['dba'] }));
    expect((await client.call('whoami')).json).toMatchObject({ name: 'user/stdio', scopes: ['admin'] });
    expect((await client.call('list_targets')).text).toContain('shop');
    expect((await cutover.cli('token', 'create', '--name', 'user/stdio')).status).toBe(2);
    expect(await statusOf(cutover.url, await cutover.token())).toBe(200);
  });

  it('refuses a token that is wrong in any one way', async () => {
    const good = { aud: cutover.url, groups: ['dev'] };
    const now = Math.floor(Date.now() / 1000);
    expect(await statusOf(cutover.url, await provider.sign(good))).toBe(200);
    const wrong = {
      issuer: provider.sign({ ...good, iss: `${provider.issuer}/other` }),
      audience: provider.sign({ ...good, aud: `${cutover.server.url}/mcp` }),
      noAudience: provider.sign({ ...good, aud: undefined }),
      expired: provider.sign({ ...good, exp: now - 60 }),
      endless: provider.sign({ ...good, exp: undefined }),
      early: provider.sign({ ...good, nbf: now + 60 }),
      nameless: provider.sign({ ...good, sub: undefined }),
      bound: provider.sign({ ...good, cnf: { jkt: 'key' } }),
      signature: provider.sign(good, {}, provider.strangersKey()),
      unknownKey: provider.sign(good, { kid: 'other' }),
      symmetric: provider.sign(good, { alg: 'HS256' }, new Uint8Array(32)),
      unsigned: new UnsecuredJWT({ ...good, iss: provider.issuer, sub: 'a', exp: now + 60 }).encode(),
      garbage: 'a.b.c',
    };
    for (const [way, token] of Object.entries(wrong)) {
      const response = await post(cutover.url, bearer(await token));
      expect([way, response.status]).toEqual([way, 401]);
      expect(response.headers.get('www-authenticate')).toContain('error="invalid_token"');
    }
  });

  it('gives no access where no rule matches, and logs who asked', async () => {
    for (const groups of [['sales'], ['dba'], undefined]) {
      expect(await statusOf(cutover.url, await provider.sign({ aud: cutover.url, sub: 'outsider', groups }))).toBe(403);
    }
    expect((await cutover.events('call')).at(-1)).toMatchObject({ caller: 'user/outsider', code: 'forbidden' });
  });

  it('follows a rotation of keys, also for tokens that name no key', async () => {
    const claims = { aud: cutover.url, groups: 'ops' };
    const old = [await provider.sign(claims), await provider.sign(claims, { kid: undefined })];
    provider.rotate();
    const renewed = await provider.sign(claims);
    await expect.poll(() => statusOf(cutover.url, renewed), { timeout: 5000 }).toBe(200);
    for (const token of old) expect(await statusOf(cutover.url, token)).toBe(200);
    expect(await statusOf(cutover.url, await provider.sign(claims, { kid: undefined }, provider.strangersKey()))).toBe(
      401,
    );
  });

  it('answers 503 while the provider is down, takes our own tokens meanwhile, and recovers', async () => {
    const own = await identityProvider();
    const { url, token } = await gateway({ servers, signIn: { issuer: own.issuer, rules: [everyone] } });
    const jwt = await own.sign({ aud: url });
    own.down = true;
    expect([await statusOf(url, jwt), await statusOf(url, await token())]).toEqual([503, 200]);
    own.down = false;
    expect(await statusOf(url, jwt)).toBe(200);
    own.down = true;
    expect(await statusOf(url, jwt)).toBe(200);
    const newKey = await own.sign({ aud: url }, { kid: 'new' });
    await expect.poll(() => statusOf(url, newKey), { timeout: 5000 }).toBe(503);
  });

  it('applies an edit of the rules without a restart', async () => {
    const withRule = (rule: object) => ({ servers, signIn: { issuer: provider.issuer, rules: [rule] } });
    const { url, configure } = await gateway(withRule(everyone));
    const jwt = await provider.sign({ aud: url });
    expect(await statusOf(url, jwt)).toBe(200);
    configure(withRule({ ...everyone, claims: { sub: 'another' } }));
    await expect.poll(() => statusOf(url, jwt), { timeout: 5000 }).toBe(403);
  });

  it.each([
    [{ issuer: 'http://id.example' }, 'signIn.issuer: must be an https://'],
    [{ rules: [{ claims: {} }] }, 'needs a claim'],
    [{ rules: [{ claims: { sub: 'a' }, grants: ['shop/prod'] }] }, '"shop/prod" is not one of'],
    [{ rules: [{ claims: { sub: 'a' }, profile: 'gone' }] }, '"gone" is not one of'],
  ])('refuses the configuration %j', async (wrong, message) => {
    const signIn = { issuer: 'https://id.example', rules: [{ claims: { sub: 'a' } }], ...wrong };
    expect((await workspace({ signIn }).cli('token', 'list')).stderr).toContain(message);
  });
});

describe('behind a reverse proxy', () => {
  async function proxied(trustedProxies: string[]) {
    const inner = await gateway({
      servers,
      publicUrl: 'https://mcp.example',
      trustedProxies,
      signIn: {
        issuer: provider.issuer,
        audience: 'app-tag',
        header: 'X-Assertion',
        nameClaim: 'email',
        rules: [everyone],
      },
    });
    const jwt = await provider.sign({ aud: 'app-tag', email: 'dev@example.com' });
    const proxy = await serveOnLoopback((request, response) =>
      passOn(request, response, inner.server.url, {
        host: request.headers['x-as-host'] ?? 'mcp.example',
        'x-forwarded-for': `198.51.100.1, ${request.headers['x-as-client'] ?? '203.0.113.1'}`,
        ...(request.headers.cookie && { 'x-assertion': jwt }),
      }),
    );
    return { ...inner, url: `${proxy}/mcp/work` };
  }

  it("takes the JWT from its header, and each client's address from a trusted proxy alone", async () => {
    for (const [trusted, addresses] of [
      [['loopback'], ['203.0.113.1', '203.0.113.2', '127.0.0.1']],
      [['10.0.0.0/8'], ['127.0.0.1', '127.0.0.1', '127.0.0.1']],
    ]) {
      const { url, events } = await proxied(trusted!);
      for (const client of ['203.0.113.1', '203.0.113.2', 'unknown']) {
        expect((await post(url, { cookie: 'in', 'x-as-client': client })).status).toBe(200);
      }
      expect(await events('call')).toMatchObject(
        addresses!.map((address) => ({ caller: 'user/dev@example.com', address })),
      );
    }
  });

  it('publishes its public URL, allows no other host, and keeps a revoked token out', async () => {
    const { url, token, succeed } = await proxied([]);
    expect((await post(url)).headers.get('www-authenticate')).toContain('"https://mcp.example/.well-known/');
    expect((await post(url, { cookie: 'in', 'x-as-host': 'other.example' })).status).toBe(403);
    const revoked = await token('--name', 'old');
    await succeed('token', 'revoke', 'old');
    expect((await post(url, { cookie: 'in', ...bearer(revoked) })).status).toBe(401);
  });
});

it.each([
  [{ email: '*@example.com' }, { email: 'a@example.com' }, true],
  [{ email: '*@example.com' }, { email: 'a@example.com.other.example' }, false],
  [{ email: '*@example.com' }, { email: 'a@example.com', email_verified: false }, false],
  [{ scope: 'mcp' }, { scope: 'openid mcp' }, true],
  [{ groups: 'dev' }, { groups: 'not dev' }, false],
  [{ 'realm.roles': 'dba' }, { realm: { roles: ['dba'] } }, true],
  [{ 'https://id.example/roles': 'dba' }, { 'https://id.example/roles': ['dba'] }, true],
  [{ groups: 'dev', staff: true }, { groups: ['dev'], staff: 'true' }, false],
  [{ 'constructor.name': '*' }, {}, false],
])('the rule %j and the claims %j match: %s', (claims, given, expected) => {
  const config = signInSchema.parse({ issuer: 'https://id.example', rules: [{ claims }] });
  expect(principalOf({ sub: 'a', ...given }, '', config).endpoints).toEqual(expected ? [''] : []);
});
