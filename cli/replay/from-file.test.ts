import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { create } from 'xmlbuilder2';
import { tempDir } from '../../testing/cleanup.ts';
import { startCommand } from '../../testing/cutover.ts';

const { cases } = JSON.parse(readFileSync(join(import.meta.dirname, '../../testing/cases/verdicts.json'), 'utf8'));

/** Gives the answers of its script in turn, the last one for ever, and notes each request as it came. */
const SERVER = `
const fs = require('fs');
const side = process.argv[2];
const { tools, answers } = JSON.parse(fs.readFileSync(side + '.json', 'utf8'));
fs.writeFileSync(side + '.pid', String(process.pid));
setInterval(() => {}, 1000);
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const reply = (result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  if (method === 'initialize') reply({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: side, version: '1' } });
  if (method === 'tools/list') reply({ tools });
  if (method !== 'tools/call') return;
  fs.appendFileSync('sent', side + ' ' + line + '\\n');
  const answer = answers.length > 1 ? answers.shift() : answers[0];
  if (answer.exit) process.exit(1);
  if (!answer.hang) reply({ content: [{ type: 'text', text: answer.error ?? process.env[answer.env] ?? answer }], isError: !!answer.error });
});`;

const tool = (name: string, readOnlyHint?: boolean, argument = 'id') => ({
  name,
  inputSchema: { type: 'object', properties: { [argument]: { type: 'string' } } },
  annotations: { readOnlyHint },
});
const QUERY = tool('query', undefined, 'sql');
const ROW = '[{"id":1}]';
const call = (name: string, given: object) => JSON.stringify({ tool: name, arguments: given });
const query = (sql: string) => call('query', { sql });

function stage(lines: string[], legacy = {}, candidate = {}, environment = {}) {
  const dir = tempDir();
  const read = (name: string) => (existsSync(join(dir, name)) ? readFileSync(join(dir, name), 'utf8') : '');
  const write = (name: string, text: string) => writeFileSync(join(dir, name), text);
  write('my server.cjs', SERVER);
  write('calls.jsonl', lines.join('\n'));
  for (const [side, script] of Object.entries({ legacy, candidate }))
    write(`${side}.json`, JSON.stringify({ tools: [QUERY], answers: [ROW], ...script }));
  const sides = ['legacy', 'candidate'].flatMap((side) => [
    `--${side}`,
    `"${process.execPath}" "my server.cjs" ${side}`,
  ]);
  const start = (...flags: string[]) =>
    startCommand(['parity', 'replay', '--calls', 'calls.jsonl', ...sides, ...flags], dir, environment);
  const run = (...flags: string[]) => start(...flags).done;
  const verdicts = async (...flags: string[]) =>
    (await run('--json', ...flags)).json().results.map(({ verdict }) => verdict);
  const sent = () => read('sent').split('\n').filter(Boolean);
  const expectNoChild = () => {
    for (const pid of [read('legacy.pid'), read('candidate.pid')].filter(Boolean))
      expect(() => process.kill(Number(pid), 0)).toThrow();
  };
  return { dir, read, write, start, run, verdicts, sent, expectNoChild };
}

test.each<any>(cases)('$why: $verdict', async ({ sql, legacy, legacyAgain, candidate, verdict }) => {
  const { run } = stage([query(sql)], { answers: [legacy, legacyAgain ?? legacy] }, { answers: [candidate] });
  const { status, json } = await run('--preset', 'server-postgres', '--json');
  expect(json()).toMatchObject({ counts: { [verdict]: 1 }, results: [{ verdict, line: 1 }] });
  expect(status).toBe(verdict === 'mismatch' ? 1 : 0);
});

test('calls go unchanged, to legacy, the candidate and legacy again, and leave no child or data behind', async () => {
  const line = '{"tool":"query","arguments":{"sql":"select $1","params":[9007199254740993]}}';
  const { verdicts, sent, expectNoChild, dir } = stage(
    [`\uFEFF${line}\r`, '', line],
    {},
    { answers: ['[{"id":2}]', ROW] },
  );
  expect(await verdicts()).toEqual(['mismatch', 'match']);
  expect(sent().map((one) => one.split(' ')[0])).toEqual(['legacy', 'candidate', 'legacy', 'legacy', 'candidate']);
  for (const one of sent()) expect(one).toContain('"arguments":{"sql":"select $1","params":[9007199254740993]}');
  expectNoChild();
  expect(existsSync(join(dir, '.cutover'))).toBe(false);
});

test('SQL that is not provably a read reaches neither side', async () => {
  const unsafe = [
    'select 1; select 2',
    'with gone as (delete from t returning id) select * from gone',
    'select * from t for update',
    "select nextval('s')",
    "select pg_catalog.set_config('a', 'b', false)",
    'select (1).pg_terminate_backend',
    'select g.pg_advisory_lock from generate_series(1, 2) g',
    'select (1).charge',
    'select charge(1)',
    'select app.lower(name) from t',
    'select 1 === 2',
    'selec 1',
  ].map(query);
  const lines = [...unsafe, call('query', { sql: 'select 1', statement: 'drop table t' })];
  const { verdicts, sent } = stage(lines);
  expect(await verdicts('--allow-tool', 'query')).toEqual(lines.map(() => 'skipped'));
  expect(sent()).toEqual([]);
});

test("Postgres's own harmless functions are sent, and others once they are allowed", async () => {
  const lines = [
    "select lower(t.name), now(), random(), extract(year from t.at), t.id || 'x' from t",
    'select app.price(1)',
  ].map(query);
  const { verdicts } = stage(lines);
  expect(await verdicts()).toEqual(['match', 'skipped']);
  expect(await verdicts('--allow-function', 'app.price')).toEqual(['match', 'match']);
});

test('a tool without SQL needs both marks or a permission, and one that the candidate lacks is a mismatch', async () => {
  const shared = [tool('both', true), tool('erase'), tool('save', false, 'sql')];
  const { verdicts } = stage(
    [
      call('both', {}),
      call('one', {}),
      call('gone', {}),
      call('erase', { sql: 'select 1' }),
      call('save', { sql: 'select 1', name: 'x' }),
    ],
    { tools: [...shared, tool('one', true), tool('gone', true)] },
    { tools: [...shared, tool('one')] },
  );
  expect(await verdicts()).toEqual(['match', 'skipped', 'mismatch', 'skipped', 'skipped']);
  expect((await verdicts('--allow-tool', 'one'))[1]).toBe('match');
});

test('our own format is understood without a preset', async () => {
  const answer = (rows) => ({ answers: [JSON.stringify({ columns: [{ name: 'id' }], rows })] });
  const { verdicts } = stage(
    [query('select id from t'), query('select id from t order by id')],
    answer([[1], [2]]),
    answer([[2], [1]]),
  );
  expect(await verdicts()).toEqual(['match', 'mismatch']);
});

test.each(['{"tool":', '[]', '{"arguments":{}}', '{"tool":"query","args":{}}'])(
  'the line %s is named, and nothing starts',
  async (line) => {
    const { run, read } = stage([query('select 1'), '', line]);
    expect(await run()).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('line 3') });
    expect(read('legacy.pid')).toBe('');
  },
);

test('a side that cannot start, or dies, or an interruption, gives status 2 and no verdicts', async () => {
  const dying = stage([query('select 1'), query('select 2')], {}, { answers: [ROW, { exit: true }] });
  expect(await dying.run('--json', '--concurrency', '1')).toMatchObject({ status: 2, stdout: '' });
  expect(await dying.run('--candidate', './absent')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('candidate'),
  });
  dying.expectNoChild();

  const hanging = stage([query('select 1')], { answers: [{ hang: true }] });
  const command = hanging.start();
  await vi.waitUntil(() => hanging.sent().length > 0, 20_000);
  expect(await command.stop()).toMatchObject({ status: 2, stdout: '' });
  hanging.expectNoChild();
});

test("a side's secret comes from the environment, and stays out of the report", async () => {
  const { run } = stage([query('select 1')], { answers: [{ env: 'API_KEY' }] }, {}, { OLD: 'a-long-private-value' });
  const { stdout } = await run('--legacy-env', 'API_KEY=OLD');
  expect(stdout).toContain('[redacted]');
  expect(stdout).not.toContain('a-long-private-value');
  const mistaken = await run('--legacy-env', 'API_KEY=a-long-private-value');
  expect(mistaken.status).toBe(2);
  expect(mistaken.stderr).not.toContain('a-long-private-value');
});

describe('reports', () => {
  const markup = "select '</failure> &amp; &nbsp; | [a](b) \uFFFF' as id";
  const differing = () => stage([query(markup), query('delete from t')], {}, { answers: ['[{"id":2}]'] });

  test("JUnit XML is well formed, and keeps users' text as it was", async () => {
    const { run, read } = differing();
    expect(await run('--output', 'out/report.xml')).toMatchObject({ status: 1, stdout: '' });
    const xml = read('out/report.xml');
    expect((create(xml).toObject() as any).testsuites.testsuite).toMatchObject({
      '@tests': '2',
      '@failures': '1',
      '@skipped': '1',
    });
    expect(xml).toContain('&lt;/failure&gt; &amp;amp; &amp;nbsp; | [a](b) \uFFFD');
  });

  test("users' text makes no markup in Markdown", async () => {
    const { stdout } = await differing().run('--format', 'markdown');
    expect(stdout).toContain('\\</failure\\> \\&amp; \\&nbsp; \\| \\[a\\](b)');
  });

  test('the text says how to reproduce a mismatch, and that does', async () => {
    const { run, verdicts } = differing();
    const [, digest] = (await run()).stdout.match(/--call (\w+)/)!;
    expect(await verdicts('--call', digest!)).toEqual(['mismatch']);
  });

  test('a report never overwrites an input', async () => {
    const { run, read } = differing();
    expect((await run('--output', 'calls.jsonl')).status).toBe(2);
    expect(read('calls.jsonl')).toContain('delete from t');
  });
});

test('a waiver explains a difference, and one so wide that a planted change survives fails the run', async () => {
  const answer = (w: string) => ({ answers: [JSON.stringify([{ id: 1, v: 'a', w }])] });
  const { run, write } = stage([query('table t')], answer('x'), answer('y'));
  const waiving = (...columns: string[]) => {
    const waiver = { name: 'w', owner: 'data', reason: 'known', expires: '2999-01-01', calls: { tool: 'query' } };
    write('waivers.yaml', JSON.stringify({ old: [{ ...waiver, cells: { columns } }] }));
    return run('--waivers', 'waivers.yaml');
  };
  expect(await waiving('w')).toMatchObject({ status: 0, stdout: expect.stringContaining('1 waived') });
  expect(await waiving('v', 'w')).toMatchObject({ status: 1, stdout: expect.stringContaining('changes survived') });
});
