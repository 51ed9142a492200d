import { beforeAll, describe, expect, test, vi } from 'vitest';
import { EmbeddedLog } from '../streams/embedded-log.ts';
import { EventStore } from '../streams/event-store.ts';
import { consoleApi } from '../testing/console.ts';
import { workspace } from '../testing/cutover.ts';
import { migration } from '../testing/migration.ts';
import { changes, views } from './api/routes.ts';

let place: Awaited<ReturnType<typeof migration>>;
let shop: ReturnType<typeof consoleApi>;
let outlet: typeof shop;
let everything: typeof shop;

const apiFor = async (...flags: string[]) => consoleApi(place.server.url, await place.token(...flags));
const query = (product: string, sql: string) => ({ tool: 'query', arguments: { product, sql } });
const decisions = async () =>
  (await place.events()).filter(({ type }) => ['mode', 'attestation', 'approval', 'retirement'].includes(type));

/** One valid request for each route. */
const requests = {
  ...Object.fromEntries(Object.keys(views).map((name) => [name, [`${name}?shim=old`]])),
  attest: ['attest', { shim: 'old', item: 'bypass' }],
  approve: ['approve', { shim: 'old', evidence: '0'.repeat(12) }],
  retire: ['retire', { shim: 'old' }],
  mode: ['mode', { shim: 'old', mode: 'legacy' }],
  switch: ['switch', { kind: 'tool', name: 'query', on: true }],
  call: ['call', query('shop', 'select 1')],
} as Record<string, [string, object?]>;

beforeAll(async () => {
  place = await migration();
  await place.gatherEvidence();
  shop = consoleApi(place.server.url, place.operators.first);
  outlet = await apiFor('--name', 'neighbour', '--grant', 'outlet/prod', '--scope', 'operator');
  everything = await apiFor('--grant', '*/*', '--scope', 'operator');
});

describe.each([...Object.keys(views), ...Object.keys(changes)])('the route %s', (name) => {
  test('is closed without a token, without the operator scope, and once the token is revoked', async () => {
    const revoked = await apiFor('--name', `brief-${name}`, '--grant', '*/*', '--scope', 'operator');
    expect((await revoked('session')).status).toBe(200);
    await place.succeed('token', 'revoke', `brief-${name}`);
    const askers = [
      consoleApi(place.server.url, undefined),
      revoked,
      await apiFor('--grant', '*/*', '--scope', 'admin'),
    ];
    const answers = await Promise.all(askers.map((ask) => ask(...requests[name]!)));
    expect(answers.map(({ status }) => status)).toEqual([401, 401, 403]);
  });

  test('is closed to other sites, and to other ports of this host', async () => {
    const others = [{ origin: 'http://127.0.0.1:1' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }];
    for (const headers of others) {
      const { status, json } = await consoleApi(place.server.url, place.operators.first, headers)(...requests[name]!);
      expect([status, json.message]).toEqual([403, 'The request comes from another site.']);
    }
  });
});

test.each(['migration', 'mismatches', 'checklist', 'attest', 'approve', 'retire', 'mode'])(
  'to %s, a shim that is not granted is one that does not exist',
  async (name) => {
    const before = await decisions();
    const [path, body] = requests[name]!;
    const absent = await outlet(path.replace('=old', '=none'), body && { ...body, shim: 'none' });
    expect(absent.status).toBe(404);
    expect(await outlet(path, body)).toEqual(absent);
    expect(await decisions()).toEqual(before);
  },
);

test('no view names a product that is not granted', async () => {
  await everything('call', query('outlet', 'select name from items'));
  await everything('call', { tool: 'compare_schemas', arguments: { product: 'shop', otherProduct: 'outlet' } });
  expect((await everything('calls')).text).toContain('otherProduct');
  for (const [ask, other] of [
    [shop, 'outlet'],
    [outlet, 'shop'],
  ] as const) {
    for (const name of Object.keys(views)) expect((await ask(`${name}?shim=old&checks=on`)).text).not.toContain(other);
  }
  expect((await outlet('session')).json).toEqual({
    operator: 'neighbour',
    targets: ['outlet/prod'],
    grantedAll: false,
    shims: [],
  });
  expect((await shop('isolation')).json.run).toMatchObject({ pairs: [], stale: false, withOthers: { held: 2 } });
  expect((await everything('calls?checks=on')).text).toContain('isolation-');
  expect((await everything('isolation')).json.run.pairs).toHaveLength(2);
});

test('an isolation run that the checklist no longer takes is marked', async () => {
  expect((await shop('isolation')).json.run.expired).toBe(false);
  const tomorrow = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 25 * 3_600_000);
  expect((await shop('isolation').finally(() => tomorrow.mockRestore())).json.run.expired).toBe(true);
});

test('a call without a product is seen by its caller, and by operators of everything', async () => {
  await outlet('call', { tool: 'whoami', arguments: {} });
  const found = await Promise.all([outlet, everything, shop].map((ask) => ask('calls?tool=whoami')));
  expect(found.map(({ json }) => json.calls.length)).toEqual([1, 1, 0]);
});

test('calls are filtered by caller, product, tool and outcome', async () => {
  await shop('call', { tool: 'count_rows', arguments: { product: 'shop', table: 'absent' } });
  const count = async (filter: string) => (await everything(`calls?${filter}`)).json.calls.length;
  const filters = ['caller=NIGHTLY', 'caller=nightly&product=outlet', 'tool=count_rows', 'tool=count_rows&outcome=ok'];
  expect(await Promise.all(filters.map(count))).toEqual([5, 0, 1, 0]);
  expect((await everything('calls?before=soon')).status).toBe(400);
});

test("a tried tool is bound by the token's grants, scopes and endpoints, and is logged with its digits", async () => {
  const codeOf = async (body: object) => JSON.parse((await outlet('call', body)).json.text).code;
  expect(await codeOf(query('shop', 'select 1'))).toBe('unknown_target');
  expect(await codeOf({ tool: 'reset_stats', arguments: { product: 'outlet' } })).toBe('forbidden');
  expect((await outlet('tools')).text).not.toContain('reset_stats');
  const shimOnly = await apiFor('--grant', '*/*', '--scope', 'operator', '--endpoint', 'legacy/old');
  expect((await shimOnly(...requests.call!)).status).toBe(403);

  const given = '{"product":"outlet","sql":"select $1::int8","params":[9007199254740993]}';
  expect((await outlet('call', `{"tool":"query","arguments":${given}}`)).json.text).toContain('9007199254740993');
  expect((await outlet('calls')).json.calls[0]).toMatchObject({
    caller: 'neighbour',
    client: 'console',
    arguments: given,
  });
});

test('a move records its operator, and only a reason forces it', async () => {
  const { server, operators, events } = await migration();
  const ask = consoleApi(server.url, operators.second);
  const move = { shim: 'old', mode: 'canary', canary: { percent: 5, callers: ['b', 'a', 'b'] } };
  const refused = [move, { ...move, reason: ' ' }, { ...move, canary: undefined }, { ...move, mode: 'unified' }];
  expect((await Promise.all(refused.map((body) => ask('mode', body)))).map(({ status }) => status)).toEqual([
    409, 400, 400, 400,
  ]);
  await ask('mode', { ...move, reason: 'Legacy is down' });
  expect(await events('mode')).toMatchObject([
    { operator: 'second', canary: { percent: 5, callers: ['a', 'b'] }, forced: { reason: 'Legacy is down' } },
  ]);
  expect((await ask('checklist?shim=old')).json.forced).toEqual({ reason: 'Legacy is down', operator: 'second' });
});

test('odd input is refused by name, and never fails the server', async () => {
  const canary = { percent: 1, callers: ['x'.repeat(900_000)] };
  const odd: [string, (object | string)?][] = [
    ['calls?before=1e30'],
    ['calls?after=-1'],
    ['migration'],
    ['attest', 'null'],
    ['attest', '{"shim":'],
    ['attest', { shim: 'old', item: ['bypass'] }],
    ['mode', { shim: 'old', mode: 'canary', canary, reason: 'Why not' }],
    ['mode', '{"shim":"old","mode":"canary","canary":{"percent":1e999,"callers":[]}}'],
    ['call', { tool: 'query', arguments: [] }],
    ['switch', { kind: 'tool', name: 'query', on: 'false' }],
  ];
  for (const request of odd) expect((await everything(...request)).json.code).toBe('invalid_arguments');
});

test('a password in a note or a reason stays out of the log', async () => {
  const { server, operators, events } = await migration();
  const ask = consoleApi(server.url, operators.first);
  const said = 'Now postgres://old:a-new-secret@db/shop';
  await ask('attest', { shim: 'old', item: 'bypass', note: said });
  await ask('mode', { shim: 'old', mode: 'unified', reason: said });
  expect(JSON.stringify(await events()).match(/old:[^@"]*@db/g)).toEqual(['old:[redacted]@db', 'old:[redacted]@db']);
});

test('a criterion does not name a product that is not granted', async () => {
  const { dir, succeed, token, server, events } = await migration();
  const ask = consoleApi(server.url, await token('--grant', 'shop/prod', '--scope', 'operator'));
  await succeed('parity', 'isolation', '--runs', '0');
  const log = new EmbeddedLog(new EventStore(`${dir}/.cutover`));
  const { build, targets } = (await events('isolation'))[0];
  const pairs = [{ from: 'shop/prod', to: 'outlet/prod', status: 'failed' as const, probes: 1 }];
  await log.append({ type: 'isolation', build, targets, seed: 1, calls: 1, held: false, pairs });
  await log.close();
  expect((await ask('checklist?shim=old')).text).toContain('It failed between shop/prod and another product at');
});

test('an approval is of the evidence that was seen, and of no other', async () => {
  await place.becomeQuiet();
  const { evidence } = (await shop('checklist?shim=old')).json;
  await shop('attest', { shim: 'old', item: 'bypass', note: 'Rotated again' });
  await vi.waitUntil(async () => (await shop('migration?shim=old')).json.criteria.passing === 8, 20_000);
  expect((await shop('approve', { shim: 'old', evidence })).json.code).toBe('conflict');
  expect((await shop('approve', { shim: 'old', evidence: '' })).status).toBe(400);
  expect((await shop('retire', { shim: 'old' })).json.code).toBe('not_ready');
  expect(await place.events('approval')).toEqual([]);
});

test('a server without shims or runs serves the page under its policy, and empty views', async () => {
  const empty = workspace({});
  const { url } = await empty.serve();
  const ask = consoleApi(url, await empty.token('--grant', '*/*', '--scope', 'operator'));
  expect([(await ask('isolation')).json, (await ask('calls')).json.calls]).toEqual([{}, []]);
  expect((await fetch(`${url}/console/`)).headers.get('content-security-policy')).toContain("default-src 'none'");
  for (const path of ['/console/mount.js', '/consoles']) expect((await fetch(url + path)).status).toBe(404);
});
