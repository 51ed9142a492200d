import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { connectClient, product, startCommand, workspace } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';
import { verdictsOf } from '../testing/shims.ts';
import { configSchema, locate } from './config.ts';
import { startLegacyServer } from './demo/legacy-server.ts';
import { stampOf } from './shims.ts';

const OLD = 'the-old-static-token';
const FORCE = ['--force', '--reason', 'a test'];
const database = await createDatabase(`
  create schema app; create schema other;
  create table app.items as select n as id, 'item ' || n as name from generate_series(1, 1500) n;
  create table other.notes as select 1 as id;
  create function app.touch() returns int volatile language plpgsql as 'begin return 1; end';`);

async function open(entry: object, settings = {}) {
  const space = workspace({
    products: { shop: product(database.url), blog: product(database.url, ['other']) },
    legacy: { old: { ...entry, token: OLD, product: 'shop' } },
    ...settings,
  });
  const server = await space.serve();
  const url = `${server.url}/legacy/old/mcp`;
  return { ...space, server, url, verdicts: verdictsOf(space), client: await connectClient(url, OLD) };
}

async function overHttp(settings = {}) {
  const legacy = await startLegacyServer({ name: 'old', databaseUrl: database.url, schema: 'app', token: OLD });
  onCleanup(legacy.stop);
  return { legacy, ...(await open({ url: legacy.url, headers: { authorization: `Bearer ${OLD}` } }, settings)) };
}

const MIX: [sql: string, verdict: string, reason?: string][] = [
  ['select * from items order by id', 'match'],
  ['select id from items order by id offset 10', 'mismatch', 'legacy_failed'],
  ['select id from items where false', 'vacuous', 'both_empty'],
  ['select nope from items', 'vacuous', 'both_failed'],
  ['select id, clock_timestamp() from items where id < 3', 'inconclusive', 'data_moved'],
  ['select * from other.notes', 'mismatch', 'candidate_failed'],
  ['select touch()', 'skipped', 'function_refused'],
  ['delete from items', 'skipped', 'both_refuse'],
];

describe('in front of an HTTP server', () => {
  test('one session follows each change of mode', async () => {
    const { client, legacy, succeed, events } = await overHttp({ argumentNames: { product: 'produto' } });
    const direct = await connectClient(legacy.url, OLD);
    const call = { name: 'query', arguments: { sql: 'select id from items order by id offset 1' } };
    for (const mode of ['legacy', 'shadow']) {
      await succeed('route', 'old', mode);
      expect(await client.listTools()).toEqual(await direct.listTools());
      expect(await client.callTool(call)).toEqual(await direct.callTool(call));
    }

    await succeed('route', 'old', 'unified', ...FORCE);
    expect((await client.call('query', call.arguments)).json.rows).toHaveLength(1499);
    const schemas = JSON.stringify((await client.listTools()).tools.map(({ inputSchema }) => inputSchema));
    expect(schemas).not.toMatch(/"produto"|"instance"/);
    expect((await client.call('query', { sql: 'select 1', produto: 'blog' })).json.code).toBe('invalid_arguments');

    expect((await events('mode')).map(({ from, to }) => `${from} ${to}`)).toEqual(['legacy shadow', 'shadow unified']);
    const routes = (await events('call')).map((one) => `${one.caller} ${one.product} ${one.mode} ${one.side}`);
    expect(routes.slice(0, 3)).toEqual(
      ['legacy legacy', 'shadow legacy', 'unified unified'].map((route) => `legacy/old shop ${route}`),
    );
  });

  test('the old token opens only this path, and ours need the endpoint and the grant in every mode', async () => {
    const { server, url, token, succeed, client } = await overHttp();
    await expect(connectClient(`${server.url}/mcp`, OLD)).rejects.toThrow(/valid token/);
    await expect(connectClient(url, `${OLD}x`)).rejects.toThrow(/valid token/);
    await expect(connectClient(url, await token('--grant', 'shop/prod'))).rejects.toThrow(/does not open/);
    const ungranted = await connectClient(url, await token('--grant', 'blog/prod', '--endpoint', 'legacy/old'));
    const wide = await connectClient(url, await token('--grant', '*/*', '--endpoint', 'legacy/old'));
    for (const mode of ['legacy', 'shadow', 'unified']) {
      await succeed('route', 'old', mode, ...FORCE);
      expect((await ungranted.call('query', { sql: 'select 1' })).json.code).toBe('unknown_target');
      expect((await ungranted.listTools()).tools).toEqual([]);
      expect((await wide.call('query', { sql: 'select 1' })).json.rows).toEqual([[1]]);
    }
    expect((await wide.call('list_targets')).text).not.toContain('blog');
    expect((await client.call('terminate_session', { pid: 1 })).json.code).toMatch(/forbidden|unknown_tool/);
  });

  test('shadowing and replay give each call its verdict, and are never replayed themselves', async () => {
    const { client, succeed, cli, verdicts, events, legacy } = await overHttp();
    await succeed('route', 'old', 'shadow');
    for (const [sql] of MIX) await client.call('query', { sql });
    const shadowed = await verdicts(MIX.length);
    await client.call('query', { sql: "select 'postgres://u:hunter2@h/db'" });
    await verdicts(MIX.length + 1);

    for (const _ of ['first', 'second']) {
      const { status, json } = await cli('parity', 'replay', 'old', '--json');
      const { counts, results } = json();
      expect(results.map(({ verdict, reason }: any) => [verdict, reason])).toEqual([
        ...MIX.map(([, verdict, reason]) => [verdict, reason]),
        ['skipped', 'redacted'],
      ]);
      expect(counts).toEqual({ match: 1, vacuous: 2, waived: 0, inconclusive: 1, skipped: 3, mismatch: 2 });
      expect(status).toBe(1);
      for (const { call, verdict, reason } of shadowed) {
        expect(results.filter((one: any) => one.call === call).map((one: any) => [one.verdict, one.reason])).toEqual([
          [verdict, reason],
        ]);
      }
    }
    expect(JSON.stringify(await events())).not.toMatch(/item 1|hunter2/);
    expect((await cli('parity', 'replay', 'old')).stdout).toMatch(/mismatch +candidate_failed +outside_product/);
    await legacy.stop();
    expect(await cli('parity', 'replay', 'old')).toMatchObject({ status: 2, stdout: '' });
  });

  test('a shim is served over stdio too, and a deep statement is compared', async () => {
    const { dir, succeed, verdicts } = await overHttp();
    await succeed('route', 'old', 'shadow');
    const { stdin, output } = startCommand(['serve', '--stdio', '--endpoint', 'legacy/old'], dir);
    const send = (id: number, method: string, params: object) =>
      stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
    send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'c', version: '1' } });
    send(2, 'tools/call', { name: 'query', arguments: { sql: `select 1${'+1'.repeat(899)} order by 0+1` } });
    expect(await verdicts(1)).toMatchObject([{ verdict: 'match', shape: expect.any(String) }]);
    expect(output.stdout).toContain('[[900]]');
  });

  test('a dead candidate fails no caller, and is no match', async () => {
    const dead = new URL('no_such_database', database.url).href;
    const { client, succeed, verdicts } = await overHttp({ products: { shop: product(dead) } });
    await succeed('route', 'old', 'shadow');
    expect((await client.call('query', { sql: 'select id from items where id = 1' })).json.rows).toEqual([[1]]);
    expect(await verdicts(1)).toMatchObject([{ verdict: 'mismatch', reason: 'candidate_failed', evidence: false }]);
  });

  test('a shutdown counts the comparisons that it cuts short', async () => {
    const holder = await database.connect();
    await holder.query('create schema slow; create table slow.t as select 1 as id');
    const slow = await overHttp({ products: { shop: product(database.url, ['slow']) } });
    await holder.query('create table app.t as select 1 as id');
    await holder.query('begin; lock table slow.t');
    await slow.succeed('route', 'old', 'shadow');
    for (let call = 0; call < 5; call++)
      expect((await slow.client.call('query', { sql: 'table t' })).json.rows).toEqual([[1]]);
    await slow.server.stop();
    await holder.query('rollback');
    expect(await slow.events('uncompared')).toMatchObject([{ shim: 'old', count: 5 }]);
    expect(await slow.events('verdict')).toEqual([]);
  });

  test('a shutdown finishes the comparisons that are quick', async () => {
    const { client, succeed, server, events } = await overHttp();
    await succeed('route', 'old', 'shadow');
    await client.call('query', { sql: 'select 1' });
    await server.stop();
    expect(await events('verdict')).toMatchObject([{ verdict: 'match', evidence: true }]);
  });
});

describe('in front of a stdio server', () => {
  const script = join(tempDir(), 'legacy.mjs');
  writeFileSync(
    script,
    `import { createInterface } from 'node:readline';
     let runs = 0;
     const text = (text) => ({ result: { content: [{ type: 'text', text }] } });
     const answers = {
       initialize: ({ protocolVersion }) =>
         ({ result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'old', version: '1' } } }),
       'tools/list': () =>
         ({ result: { tools: ['query', 'runs', 'dusty'].map((name) => ({ name, inputSchema: { type: 'object' } })) } }),
       'tools/call': ({ name }) => name === 'runs' ? text(String(runs)) : name === 'query' ? text('run ' + ++runs)
         : { error: { code: -32602, message: 'Unknown tool', data: { name } } },
     };
     for await (const line of createInterface(process.stdin)) {
       const { id, method, params } = JSON.parse(line);
       const answer = answers[method]?.(params) ?? { error: { code: -32601, message: 'Method not found' } };
       if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
     }`,
  );
  const overStdio = () => open({ command: process.execPath, args: [script] });

  test('JSON-RPC errors pass through, and what may write is never sent again', async () => {
    const { client, succeed, verdicts } = await overStdio();
    await succeed('route', 'old', 'shadow');
    await expect(client.call('nope')).rejects.toMatchObject({ code: -32602, data: { name: 'nope' } });
    expect(await client.listResources()).toEqual({ resources: [] });
    await client.call('query', { sql: 'delete from items' });
    await client.call('query', { sql: 'select touch()' });
    await client.call('query', { statement: 'delete from items' });
    const reasons = (await verdicts(4)).map(({ verdict, reason }) => `${verdict} ${reason}`).sort();
    expect(reasons).toEqual(
      ['both_refuse', 'function_refused', 'not_a_read', 'would_fail'].map((one) => `skipped ${one}`),
    );
    expect((await client.call('runs')).text).toBe('3');
  });

  test('used names and arguments block, and unused or misspelt ones do not', async () => {
    const { client, cli } = await overStdio();
    await client.call('query', { sql: 'select 1' });
    await expect(client.call('qeury')).rejects.toThrow();
    const before = await cli('parity', 'names');
    expect(before.status).toBe(0);
    expect(before.stdout).toContain('only legacy has them: dusty, runs');

    await client.call('runs');
    await client.call('query', { sql: 'select 1', format: 'csv' });
    await client.call('query', { sql: 7 });
    const after = await cli('parity', 'names', 'old', '--json');
    expect(after.status).toBe(1);
    expect(after.json().shims[0].tools.filter(({ breaking }: any) => breaking > 0)).toMatchObject([
      { tool: 'query', calls: 3, breaking: 2, problems: ['no argument "format"', 'sql must be string'] },
      { tool: 'runs', legacy: true, offered: false },
    ]);
  });

  test.each(['route old sideways', 'route new shadow', 'parity names new', 'parity replay new'])(
    '%s cannot run',
    async (line) => {
      const { cli } = workspace({
        products: { shop: product(database.url) },
        legacy: { old: { command: 'x', product: 'shop' } },
      });
      expect(await cli(...line.split(' '))).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/"(new|sideways)"/),
      });
    },
  );
});

test("a stamp changes with the shim's entry and product, and not with secrets or other products", () => {
  const stamp = ({ secret = 'one', schemas = ['app'], host = 'h', others = {} }) => {
    const url = (name: string) => `postgres://u:${secret}@${name}/db`;
    const legacy = {
      a: { command: 'x', args: [url(host), '--api-key', secret, `--token=${secret}`], env: { PGPASSWORD: secret } },
      b: { url: `http://${host}/mcp?key=${secret}`, headers: { Authorization: `Bearer ${secret}` } },
    };
    const entries = Object.entries(legacy).map(([name, entry]) => [name, { ...entry, token: secret, product: 'shop' }]);
    const products = { shop: product(url('h'), schemas), ...others };
    const config = locate(configSchema.parse({ products, legacy: Object.fromEntries(entries) }), '.');
    return ['a', 'b'].map((name) => stampOf(config, name).configuration);
  };
  expect(stamp({ secret: 'two', others: { blog: product('postgres://h/blog') } })).toEqual(stamp({}));
  expect(new Set([stamp({}), stamp({ host: 'g' }), stamp({ schemas: ['b'] })].flat()).size).toBe(6);
});
