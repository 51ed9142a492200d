import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connectClient, product, startCommand, workspace } from '../../testing/cutover.ts';
import { appendCalls, numbersOf, openLog, plainClient, range } from '../../testing/event-logs.ts';
import { startNats } from '../../testing/nats.ts';
import { fixtureDatabase } from '../../testing/postgres.ts';

async function shopWithNats() {
  const [nats, database] = await Promise.all([startNats(), fixtureDatabase()]);
  return { nats, ...workspace({ nats: { url: nats.url }, products: { shop: product(database.url) } }) };
}

const linesOf = (text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test('a plain NATS client reads back calls, refused ones too, and what a one-shot command did', async () => {
  const { nats, serve, token } = await shopWithNats();
  const { stored } = await plainClient(nats.url);
  const secret = await token('--name', 'report', '--grant', 'shop/prod');
  expect(await stored('CUTOVER')).toMatchObject([{ phase: 'start' }, { type: 'token' }, { phase: 'stop' }]);

  const client = await connectClient(`${(await serve()).url}/mcp`, secret);
  const statements = { ok: 'select 1', refused: 'delete from app.orders', error: 'select 1 / 0' };
  for (const sql of Object.values(statements)) await client.call('query', { product: 'shop', sql });
  await expect
    .poll(async () => (await stored('CUTOVER')).filter(({ type }) => type === 'call'))
    .toMatchObject(
      Object.entries(statements).map(([outcome, sql]) => ({
        subject: 'cutover.call.shop.query',
        caller: 'report',
        arguments: { sql },
        outcome,
      })),
    );
});

test('every answered call is in the stream once, through kill -9 and outages under load', async () => {
  const { nats, spawnServer, token, events } = await shopWithNats();
  const secret = await token('--grant', 'shop/prod');
  const answered: string[] = [];
  const failed: string[] = [];
  let sent = 0;

  for (const fault of [async () => {}, nats.stop, nats.start, () => nats.stop().then(nats.start)]) {
    const { url, child, exited } = await spawnServer();
    const client = await connectClient(`${url}/mcp`, secret);
    const callers = range(0, 4).map(async () => {
      while (!child.killed) {
        const sql = `select ${sent++}`;
        const answer = await client.call('query', { product: 'shop', sql }).catch(() => undefined);
        if (answer?.isError === false) answered.push(sql);
        else if (!child.killed) failed.push(sql);
      }
    });
    const moreCalls = (from = answered.length) => expect.poll(() => answered.length).toBeGreaterThan(from + 100);
    await moreCalls();
    await fault();
    await moreCalls();
    child.kill('SIGKILL');
    await exited;
    await Promise.all([client.close(), ...callers]);
  }

  const exported = (await events('call')).map((call) => call.arguments.sql);
  const stored = await (await plainClient(nats.url)).stored('CUTOVER');
  const once = new Set(exported);
  expect(failed).toEqual([]);
  expect(answered.filter((sql) => !once.has(sql))).toEqual([]);
  expect(exported).toHaveLength(once.size);
  expect(stored.filter(({ type }) => type === 'call').map((call) => call.arguments.sql)).toEqual(exported);
});

test("without NATS, commands work, and export prints this machine's events with a warning", async () => {
  const nats = await startNats();
  await nats.stop();
  const { token, cli } = workspace({ nats: { url: nats.url.replace('//', '//app:correct-horse@') } });
  await token();
  const { status, stdout, stderr } = await cli('log', 'export');
  expect([status, linesOf(stdout).map(({ type }) => type)]).toEqual([0, ['heartbeat', 'token', 'heartbeat']]);
  expect(stderr).toContain("only this machine's events");
  expect(stderr).not.toContain('correct-horse');
});

test('tail prints the last ten events, and then new ones until it is stopped', async () => {
  const { dir } = workspace({});
  const { log } = await openLog({ dataDir: join(dir, '.cutover') });
  await appendCalls(log, range(0, 30));
  const { output, stop } = startCommand(['log', 'tail'], dir);
  await expect.poll(() => numbersOf(linesOf(output.stdout))).toEqual(range(20, 30));
  await appendCalls(log, [30]);
  await expect.poll(() => numbersOf(linesOf(output.stdout))).toEqual(range(20, 31));
  expect((await stop()).status).toBe(0);
});
