import { beforeAll, expect, test } from 'vitest';
import { product, workspace } from '../../testing/cutover.ts';
import { createDatabase } from '../../testing/postgres.ts';

const holding = (text) => createDatabase(`create schema app; create table app.t as select '${text}' as v`);

let products;
let cutover;
let server;
let everything;

beforeAll(async () => {
  const [prod, staging, outlet] = await Promise.all(['shop prod', 'shop staging', 'outlet'].map(holding));
  products = {
    shop: { schemas: ['app'], instances: { prod: { url: prod.url }, staging: { url: staging.url } } },
    outlet: product(outlet.url),
    dead: product('postgres://nobody:hunter2hunter2@127.0.0.1:1/none'),
  };
  cutover = workspace({ products });
  server = await cutover.serve();
  everything = await server.connect('--grant', '*/*');
});

const read = (client, target) => client.call('query', { ...target, sql: 'select v from t' });

test('one session reaches each product and instance, with calls interleaved', async () => {
  const targets: [object, string][] = [
    [{ product: 'shop', instance: 'prod' }, 'shop prod'],
    [{ product: 'shop', instance: 'staging' }, 'shop staging'],
    [{ product: 'outlet' }, 'outlet'],
  ];
  const calls = Array.from({ length: 90 }, (_, index) => targets[index % 3]);
  const answers = await Promise.all(calls.map(([target]) => read(everything, target)));
  expect(answers.map(({ json }) => json.rows[0][0])).toEqual(calls.map(([, expected]) => expected));
});

test('an instance is never guessed, even for a token that has only one', async () => {
  const answer = await read(await server.connect('--grant', 'shop/staging'), { product: 'shop' });
  expect(answer.json).toMatchObject({ code: 'instance_required', hint: 'Name one of: staging.' });
});

test('what is not granted gets the very answer of what does not exist', async () => {
  const narrow = await server.connect('--name', 'narrow', '--grant', 'shop/staging');
  const asked = [
    { product: 'outlet' },
    { product: 'nope' },
    { product: '__proto__' },
    { product: 'shop', instance: 'prod' },
    { product: 'shop', instance: 'nope' },
  ];
  const answers = await Promise.all(asked.map((target) => read(narrow, target)));
  expect(new Set(answers.map(({ text }) => text)).size).toBe(1);
  expect(answers[0].json.code).toBe('unknown_target');
  expect((await narrow.call('list_targets')).json.targets).toEqual([
    { product: 'shop', instance: 'staging', schemas: ['app'] },
  ]);
  expect(await cutover.events('call')).toContainEqual(
    expect.objectContaining({ caller: 'narrow', product: 'outlet', outcome: 'refused' }),
  );
});

test('a dead database fails its own calls only, and its password shows nowhere', async () => {
  const answer = await read(everything, { product: 'dead' });
  expect(answer.json.code).toBe('unavailable');
  expect(answer.text + server.output.stderr + (await cutover.succeed('log', 'export'))).not.toContain('hunter2');
  expect((await read(everything, { product: 'outlet' })).isError).toBe(false);
});

test('a write is refused before a connection is needed', async () => {
  expect((await everything.call('query', { product: 'dead', sql: 'delete from t' })).json.code).toBe('not_a_read');
});

test.each([
  ['query', { sql: 'select 1' }, 'invalid_arguments', 'product'],
  ['query', { product: 'outlet' }, 'invalid_arguments', 'sql'],
  ['query', { product: 'outlet', sql: 'select 1', limit: 5 }, 'invalid_arguments', 'limit'],
  ['query', { product: 'outlet', sql: 'selec 1' }, 'syntax_error', 'selec'],
  ['query', { product: 'outlet', sql: 'select nope from t' }, 'sql_error', 'nope'],
  ['query', { product: 'outlet', sql: 'select $1' }, 'invalid_arguments', 'parameters'],
  ['drop_everything', {}, 'unknown_tool', 'drop_everything'],
])('%s with %j fails with a code, a message that names the cause, and a hint', async (tool, args, code, cause) => {
  const answer = await everything.call(tool, args);
  expect(answer.isError).toBe(true);
  expect(answer.json).toEqual({ code, message: expect.stringContaining(cause), hint: expect.stringMatching(/\w/) });
});

test('an admin tool needs the scope, and is logged before it runs', async () => {
  const args = { product: 'outlet', pid: 1 };
  expect((await everything.call('terminate_session', args)).json.code).toBe('forbidden');
  expect(await cutover.events('intent')).toEqual([]);
  await (await server.connect('--grant', 'outlet/*', '--scope', 'admin')).call('terminate_session', args);
  const types = (await cutover.events()).filter(({ tool }) => tool === 'terminate_session').map(({ type }) => type);
  expect(types).toEqual(['call', 'intent', 'call']);
});

test('the two arguments can be called produto and instancia', async () => {
  const renamed = await workspace({ products, argumentNames: { product: 'produto', instance: 'instancia' } }).serve();
  const client = await renamed.connect('--grant', 'shop/*');
  expect((await read(client, { produto: 'shop', instancia: 'staging' })).json.rows).toEqual([['shop staging']]);
  expect((await read(client, { product: 'shop', instance: 'staging' })).json.code).toBe('invalid_arguments');
  const { tools } = await client.listTools();
  const names = new Set(tools.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties ?? {})));
  expect(['produto', 'instancia', 'product', 'instance'].map((name) => names.has(name))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
