import { execFile } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { checklistOf } from '../decommission/checklist.ts';
import { pass } from '../decommission/criteria/criterion.ts';
import { tempDir } from '../testing/cleanup.ts';
import { BIN, connectClient, product, workspace } from '../testing/cutover.ts';
import { migrated } from '../testing/history.ts';
import { migration } from '../testing/migration.ts';
import { createDatabase } from '../testing/postgres.ts';

const ROOT = join(import.meta.dirname, '..');

/** Answers `run_sql` with the orders, as a legacy server would. */
const OLD_SERVER = `
  import { Server } from '@modelcontextprotocol/sdk/server/index.js';
  import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
  import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
  const server = new Server({ name: 'old', version: '1' }, { capabilities: { tools: {} } });
  const text = JSON.stringify(Array.from({ length: 2000 }, (_, index) => ({ id: index + 1, status: 'paid' })));
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: 'run_sql', inputSchema: { type: 'object' } }] }));
  server.setRequestHandler(CallToolRequestSchema, () => ({ content: [{ type: 'text', text }] }));
  await server.connect(new StdioServerTransport());`;

test("the docs' example adds a tool, a preset and a criterion to the built package", async () => {
  const orders = "create table orders as select n as id, 'paid' as status from generate_series(1, 2000) n";
  const [shop, outlet] = await Promise.all([createDatabase(orders), createDatabase(orders)]);
  const old = { preset: 'in-house', command: process.execPath, args: ['old.mjs'], token: 'old-token', product: 'shop' };
  const { dir, spawnServer } = workspace({
    extensions: ['./ours.mjs'],
    products: { shop: product(shop.url, ['public']), outlet: product(outlet.url, ['public']) },
    legacy: { old },
    endpoints: { work: { namespaces: ['postgres'] }, ours: { namespaces: ['postgres.own'] } },
  });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(ROOT, join(dir, 'node_modules/mcp-cutover'));
  symlinkSync(join(ROOT, 'node_modules/@modelcontextprotocol'), join(dir, 'node_modules/@modelcontextprotocol'));
  const [, example] = readFileSync(join(ROOT, 'docs/extending.md'), 'utf8').match(/```js\n(.*?)```/s)!;
  writeFileSync(join(dir, 'ours.mjs'), example!);
  writeFileSync(join(dir, 'old.mjs'), OLD_SERVER);
  const node = (...argv: string[]) => promisify(execFile)(process.execPath, argv, { cwd: dir, maxBuffer: 2 ** 26 });
  const cutover = async (line: string) => (await node(BIN, ...line.split(' ')).catch((ended) => ended)).stdout.trim();
  const events = async () => (await cutover('log export')).split('\n').map((line) => JSON.parse(line));

  const token = await cutover(
    'token create --name reader --grant shop/prod --endpoint /mcp --endpoint work --endpoint ours',
  );
  await cutover('route old shadow');
  const { url } = await spawnServer();
  for (const path of ['mcp', 'mcp/work']) {
    const { call } = await connectClient(`${url}/${path}`, token);
    expect((await call('find_order', { product: 'shop', id: 7 })).json).toEqual({ id: 7, status: 'paid' });
    expect((await call('find_order', { product: 'shop', id: 0 })).json.code).toBe('not_found');
    expect((await call('find_order', { product: 'outlet', id: 7 })).json.code).toBe('unknown_target');
  }
  const { tools } = await (await connectClient(`${url}/mcp/ours`, token)).listTools();
  expect(tools).toMatchObject([{ name: 'find_order', annotations: { readOnlyHint: true } }]);

  // Large enough to be judged on the thread.
  await (await connectClient(`${url}/legacy/old/mcp`, 'old-token')).call('run_sql', { sql: 'table orders' });
  await expect.poll(async () => (await events()).find(({ type }) => type === 'verdict')?.verdict).toBe('match');

  await node('--input-type=module', '-e', "await (await import('mcp-cutover')).assertIsolation({ runs: 0 })");
  const logged = (await events()).filter(({ tool }) => tool === 'find_order');
  expect(logged[0]).toMatchObject({ caller: 'reader', product: 'shop', arguments: { id: 7 }, outcome: 'ok' });
  expect(logged.at(-1)).toMatchObject({ caller: expect.stringMatching(/^isolation-/), outcome: 'refused' });

  const { criteria } = JSON.parse(await cutover('decommission check old --json'));
  expect(criteria.find(({ id }) => id === 'isolation').status).toBe('pass');
  expect(criteria.slice(-2)).toMatchObject([{ id: 'never-forced', status: 'pass' }, { id: 'approval' }]);
});

const tool = (name: string) => `{ effect: 'read', name: '${name}', description: 'd', run() {} }`;

test.each([
  [`export default { tools: [${tool('query')}] }`, '"query" is the name of a built-in tool'],
  [`export default { tools: [${tool('a')}, ${tool('a')}] }`, 'the tool "a" is defined twice'],
  ['export default { presets: { dbhub: { statementOf() {}, tableOf() {}, present() {} } } }', 'a built-in preset'],
  ["export default { criteria: [{ id: 'approval', judge() {} }] }", 'a built-in criterion'],
  ["export default { criteria: [{ id: 'signed', judge() {} }] }", "manual.signed: is the name of an extension's"],
  ["export default { criteria: [{ id: 'ours' }] }", 'default.criteria.0.judge: must be a function'],
  ["export default { tools: [{ name: 'a' }] }", 'readTool or adminTool'],
  ['export default { tool: [] }', 'Unrecognized key: "tool"'],
  ["export default { installation: '/elsewhere' }", 'imports another mcp-cutover'],
  ['export const tools = []', 'default: must be exported'],
  ['export default {', 'cannot be loaded'],
  ['await 0', 'uses top-level await'],
  [undefined, 'cannot be loaded: ENOENT'],
  ['export default {}', 'no preset is named "in-house"'],
])('%s is refused at its line of the configuration', async (text, problem) => {
  const old = { preset: 'in-house', command: 'unused', product: 'shop', criteria: { manual: { signed: 'Signed.' } } };
  const products = { shop: product('postgres://127.0.0.1/unused') };
  const { dir, cli } = workspace({ extensions: ['ours.mjs'], products, legacy: { old } });
  if (text) writeFileSync(join(dir, 'ours.mjs'), text);
  const { status, stderr } = await cli('token', 'list');
  expect(status).toBe(2);
  expect(stderr).toMatch(/cutover\.yaml:\d+: /);
  expect(stderr).toContain(problem);
});

test('an own criterion can only block', async () => {
  const given = await migrated().case();
  const judges = {
    throws: () => JSON.parse('{'),
    rejects: () => Promise.reject(new Error('late')),
    vague: () => true,
    meddles: ({ settings }) => ((settings.approval.operators = 0), pass('Done.')),
  };
  const ownCriteria = Object.entries<any>(judges).map(([id, judge]) => ({ id, judge }));
  const { criteria } = checklistOf({ ...given, subject: { ...given.subject, ownCriteria } });
  expect(criteria.slice(-5).map(({ id, status }) => `${id} ${status}`)).toEqual([
    'throws unknown',
    'rejects unknown',
    'vague unknown',
    'meddles pass',
    'approval unknown',
  ]);
});

test('an edit voids evidence and approvals, and a dossier is borne out only with its extension', async () => {
  const path = join(tempDir(), 'ours.mjs');
  const text = "export default { criteria: [{ id: 'ours', judge: () => ({ status: 'pass', detail: 'Fine.' }) }] };";
  writeFileSync(path, text);
  const { cli, succeed, as, dir, gatherEvidence, becomeQuiet } = await migration({ extensions: [path] });
  await gatherEvidence();
  await becomeQuiet();
  for (const operator of ['first', 'second']) await as(operator, 'decommission', 'approve', 'old');

  appendFileSync(path, '\n// An edit.');
  expect((await cli('decommission', 'retire', 'old')).stdout).toMatch(/blocked by: parity, isolation, .*approval/);
  writeFileSync(path, text);
  const [dossier] = JSON.parse(await succeed('decommission', 'retire', 'old', '--json')).files;

  writeFileSync(join(dir, 'events.jsonl'), await succeed('log', 'export'));
  const verify = ['decommission', 'verify', dossier, 'events.jsonl'];
  expect(await cli(...verify)).toMatchObject({ status: 1, stdout: expect.stringContaining('ours cannot be computed') });
  expect(await cli(...verify, '--extension', path)).toMatchObject({ status: 0, stderr: '' });
});
