import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, test } from 'vitest';
import { migration } from '../testing/migration.ts';
import { startNats } from '../testing/nats.ts';

const statuses = async (cli, ...argv) =>
  Object.fromEntries((await cli(...argv, '--json')).json().criteria.map(({ id, status }) => [id, status]));
const isRunning = (pid: number) => existsSync(`/proc/${pid}`);

describe.each([
  ['the embedded log', async () => ({})],
  ['NATS', async () => ({ nats: { url: (await startNats()).url } })],
])('on %s', (_, settings) => {
  test('a server goes from shadow to retired, is verified from the export, and comes back', async () => {
    const { cli, succeed, as, dir, client, events, gatherEvidence, becomeQuiet, legacyPid } = await migration(
      await settings(),
    );

    const early = await cli('route', 'old', 'unified');
    expect([early.status, early.stdout]).toEqual([
      1,
      expect.stringContaining('blocked by: names, parity, isolation, health'),
    ]);
    await gatherEvidence();
    expect((await as('first', 'decommission', 'approve', 'old')).stdout).toMatch(/blocked by: .*bypass, rollback/);
    await becomeQuiet();

    for (const operator of ['first', 'first'])
      expect((await as(operator, 'decommission', 'approve', 'old')).status).toBe(0);
    expect(await cli('decommission', 'retire', 'old')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('1 more operator'),
    });
    expect((await cli('decommission', 'retire', 'old', '--force')).status).toBe(2);
    await as('second', 'decommission', 'approve', 'old');
    expect((await cli('decommission', 'check', 'old')).status).toBe(0);

    const pid = legacyPid();
    expect(isRunning(pid)).toBe(true);
    const [json, markdown] = (await cli('decommission', 'retire', 'old', '--json')).json().files;
    await expect.poll(() => isRunning(pid), { timeout: 10_000 }).toBe(false);
    expect((await client.call('query', { sql: 'select 5 as n' })).json).toEqual([{ n: 5 }]);
    expect(readFileSync(markdown, 'utf8')).toMatch(/# Retirement of old.*Weaker than the default.*unified to legacy/s);
    expect(readFileSync(json, 'utf8')).not.toContain('postgres://');

    await succeed('route', 'old', 'legacy');
    expect((await client.call('query', { sql: 'select 6 as n' })).json).toEqual([{ n: 6 }]);
    expect((await events('call')).at(-1).side).toBe('legacy');
    expect(legacyPid()).not.toBe(pid);

    const lines = (await succeed('log', 'export')).split('\n');
    const verify = async (kept: string[], dossier = json) => {
      writeFileSync(join(dir, 'events.jsonl'), `\uFEFF${kept.join('\r\n')}\r\n`);
      return cli('decommission', 'verify', dossier, 'events.jsonl', '--config', 'none.yaml');
    };
    expect(await verify(lines)).toMatchObject({ status: 0, stdout: expect.stringContaining('The log bears out') });
    for (const type of ['approval', 'verdict', 'retirement']) {
      expect(
        (
          await verify(
            lines.toSpliced(
              lines.findIndex((line) => line.includes(`"type":"${type}"`)),
              1,
            ),
          )
        ).status,
      ).toBe(1);
    }
    writeFileSync(join(dir, 'edited.json'), readFileSync(json, 'utf8').replace('"sqlCalls": 5', '"sqlCalls": 1'));
    expect((await verify(lines, 'edited.json')).status).toBe(1);
    expect(await verify(lines.with(3, '{"v":1'))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('events.jsonl:4'),
    });
  });
});

test('a forced move is recorded with what blocked it, and moving back is never gated', async () => {
  const { cli, succeed, events } = await migration();
  await succeed('route', 'old', 'canary', '--percent', '20', '--force', '--reason', 'Legacy is down');
  expect((await events('mode')).at(-1).forced).toEqual({
    reason: 'Legacy is down',
    blocking: ['names', 'parity', 'isolation', 'health'],
  });
  const moves = [
    ['canary', '--percent', '30'],
    ['canary', '--caller', 'a'],
    ['unified'],
    ['canary'],
    ['shadow'],
    ['legacy'],
  ];
  const found = [];
  for (const move of moves) found.push((await cli('route', 'old', ...move)).status);
  expect(found).toEqual([1, 1, 1, 0, 0, 0]);
});

test("only a token with the operator scope and this product's grant decides", async () => {
  const { cli, as, token, operators, events } = await migration();
  operators.reader = await token('--grant', 'shop/prod');
  operators.stranger = await token('--grant', 'outlet/prod', '--scope', 'operator');
  for (const argv of [
    ['approve', 'old'],
    ['attest', 'old', 'bypass'],
  ]) {
    expect((await cli('decommission', ...argv)).stderr).toContain('CUTOVER_TOKEN');
    for (const name of ['reader', 'stranger'])
      expect((await as(name, 'decommission', ...argv)).stderr).toContain('is not an operator of shop/prod');
  }
  expect((await as('first', 'decommission', 'attest', 'old', 'quiet')).stderr).toContain('no item "quiet"');
  expect(await events('attestation')).toEqual([]);
});

test('events that vanish from the end of the file are noticed', async () => {
  const { cli, dir, client, server } = await migration();
  await client.call('query', { sql: 'select 1' });
  await server.stop();
  expect((await statuses(cli, 'decommission', 'check', 'old')).coverage).toBe('pass');
  new DatabaseSync(join(dir, '.cutover/events.db')).exec(
    `delete from events where position >= (select max(position) from events where json like '%"call"%')`,
  );
  expect(await statuses(cli, 'decommission', 'check', 'old')).toMatchObject({ coverage: 'unknown', quiet: 'unknown' });
});

test('a brownout refuses in its windows only, names the replacement, records who called, and ends on one command', async () => {
  const { cli, succeed, client } = await migration();
  const brownout = (...flags) => cli('decommission', 'brownout', 'old', ...flags);
  const call = () => client.call('query', { sql: 'select 1' });
  await brownout('--for', '1h', '--at', '2099-01-01T09:00Z', '--replacement', 'https://mcp.example/mcp');
  expect((await call()).isError).toBe(false);
  await brownout('--for', '1h', '--replacement', 'https://mcp.example/mcp');
  expect((await call()).json).toMatchObject({ code: 'brownout', hint: 'Use https://mcp.example/mcp instead.' });
  expect((await brownout('--json')).json().callers).toMatchObject([{ caller: 'nightly-report at 127.0.0.1' }]);
  await succeed('decommission', 'brownout', 'old', '--end');
  expect((await call()).isError).toBe(false);
  expect((await brownout('--for', '1h')).stderr).toContain('--replacement: is required');
  expect((await brownout('--for', '1h', '--at', '2020-01-01T09:00Z', '--replacement', 'x')).stderr).toContain(
    '--at: is already over',
  );
});

test("callers' slips in `unified` block until an operator has signed them off", async () => {
  const { cli, succeed, as, client, gatherEvidence } = await migration();
  await gatherEvidence();
  await succeed('route', 'old', 'unified');
  for (const sql of ['select * from itmes', 'selct 1', "select name from items where name = 'password=hunter2'"])
    await client.call('query', { sql }).catch(() => {});
  await cli('parity', 'replay', 'old');
  expect((await cli('decommission', 'check', 'old')).stdout).toContain('3 query shapes cannot be replayed');
  await as('first', 'decommission', 'attest', 'old', 'parity');
  expect(await statuses(cli, 'decommission', 'check', 'old')).toMatchObject({ parity: 'pass' });
});

test('evidence from a changed configuration does not open the gate of a server that still runs the old one', async () => {
  const { cli, succeed, dir, server, gatherEvidence } = await migration();
  await gatherEvidence();
  const file = join(dir, 'cutover.yaml');
  writeFileSync(file, `${readFileSync(file, 'utf8')}limits: { timeoutMs: 20000 }\n`);
  await succeed('parity', 'replay', 'old');
  await succeed('parity', 'isolation', '--runs', '0');
  expect(await cli('route', 'old', 'unified')).toMatchObject({ status: 1, stdout: expect.stringContaining('Restart') });
  await server.stop();
  await succeed('route', 'old', 'unified');
});
