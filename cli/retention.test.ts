import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { Shutdown } from '../core/shutdown.ts';
import { workspace } from '../testing/cutover.ts';
import { appendCalls, numbersOf, openLog, ownStream, range, readEvents } from '../testing/event-logs.ts';
import { DAY } from '../testing/history.ts';
import { migration } from '../testing/migration.ts';
import { startNats } from '../testing/nats.ts';
import { trimLog } from './bookkeeping.ts';
import { openRuntime } from './runtime.ts';

const server = await startNats();

/** What a server's upkeep would do in that many days. */
async function trim(cwd: string, days = 0) {
  const shutdown = new Shutdown();
  const runtime = await openRuntime({ cwd, options: {}, environment: {}, stderr: new PassThrough(), shutdown } as any);
  await trimLog(runtime, undefined, Date.now() + days * DAY).finally(() => shutdown.close());
}

const padded = (count: number) => range(0, count).map((n) => `${n} ${'x'.repeat(1000)}`);

describe.each([
  ['embedded', () => undefined],
  ['NATS', () => ownStream(server.url)],
])('%s', (_, natsOf) => {
  test('the oldest events go once the log is too large, and a log within its limits stays whole', async () => {
    const nats = natsOf();
    const { dir, events } = workspace({ nats, retention: { maxSize: '1MB' } });
    const { log, localLog } = await openLog({ dataDir: join(dir, '.cutover'), nats });
    await appendCalls(log, padded(300));
    await trim(dir, 89);
    expect(await events()).toHaveLength(301);

    await appendCalls(log, padded(3000));
    await readEvents(log);
    await trim(dir);
    for (const left of [numbersOf(await events()), numbersOf(await readEvents(localLog as any))]) {
      expect(left).toEqual(padded(3000).slice(-left.length));
      expect(left.length).toBeGreaterThan(500);
      expect(left.length).toBeLessThan(1000);
    }
  });

  test('a migration whose events have all expired can still be replayed, retired and verified', async () => {
    const place = await migration({ nats: natsOf() });
    const check = async () => (await place.cli('decommission', 'check', 'old', '--json')).json();
    await place.gatherEvidence();
    await place.becomeQuiet();
    const before = await check();
    await trim(place.dir, 100);
    expect([await place.events('call'), await place.events('verdict')]).toEqual([[], []]);
    expect(await check()).toEqual(before);

    expect((await place.cli('parity', 'replay', 'old', '--json')).json().counts.match).toBe(5);
    for (const operator of ['first', 'second']) await place.as(operator, 'decommission', 'approve', 'old');
    const { files } = JSON.parse(await place.succeed('decommission', 'retire', 'old', '--json'));
    writeFileSync(join(place.dir, 'log.jsonl'), await place.succeed('log', 'export'));
    expect(await place.succeed('decommission', 'verify', files[0], 'log.jsonl')).toContain('bears out');
    const overwriting = await place.cli('decommission', 'verify', files[0], 'log.jsonl', '--output', files[0]);
    expect(overwriting).toMatchObject({ status: 2, stderr: expect.stringContaining('the command reads it') });
  });
});

test('calls that expired before the move to NATS are still replayed, each once', async () => {
  const place = await migration();
  await place.gatherEvidence();
  await trim(place.dir, 100);
  await place.client.call('query', { sql: 'select * from items where id = 1' });
  const file = join(place.dir, 'cutover.yaml');
  writeFileSync(file, stringify({ ...parse(readFileSync(file, 'utf8')), nats: ownStream(server.url) }));
  expect((await place.cli('parity', 'replay', 'old', '--json')).json().counts.match).toBe(5);
});

test('`parity names` and the checklist agree about calls that have expired', async () => {
  const place = await migration();
  const names = async () => (await place.cli('parity', 'names', '--json')).json().shims[0];
  async function verdicts() {
    const { criteria } = (await place.cli('decommission', 'check', 'old', '--json')).json();
    return [(await names()).holds, criteria[0].status];
  }
  async function expire() {
    // Retention keeps the last event, so that is made a heartbeat.
    await place.cli('decommission', 'check', 'old');
    await trim(place.dir, 100);
    expect(await place.events('call')).toEqual([]);
  }
  await place.client.call('query', { sql: 'select 1' });
  await place.client.call('qeury').catch(() => {});
  await expire();
  await place.client.call('query', { sql: 'select 1' });
  await place.client.call('query', { sql: 'select 2' });
  await expire();
  await place.client.call('query', { sql: 'select 1' });
  expect(await verdicts()).toEqual([true, 'pass']);
  expect((await names()).tools).toContainEqual(expect.objectContaining({ tool: 'query', calls: 2 }));

  await place.succeed('route', 'old', 'unified', '--force', '--reason', 'a test');
  await place.client.call('forgotten').catch(() => {});
  await expire();
  expect(await verdicts()).toEqual([false, 'fail']);
  await place.as('first', 'decommission', 'attest', 'old', 'names');
  expect(await verdicts()).toEqual([true, 'pass']);

  await place.succeed('route', 'old', 'legacy');
  await place.client.call('query', { sql: 'select 3' });
  await expire();
  const file = join(place.dir, 'cutover.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('preset: server-postgres', 'preset: dbhub'));
  expect(await verdicts()).toEqual([false, 'fail']);
  expect((await names()).tools).toContainEqual(expect.objectContaining({ tool: 'query', problems: ['no such tool'] }));
});

test('events that NATS has not got are kept, whatever their age and size', async () => {
  const nats = { url: 'nats://127.0.0.1:1' };
  const { dir } = workspace({ nats, retention: { maxSize: '1MB' } });
  const { log, localLog } = await openLog({ dataDir: join(dir, '.cutover'), nats });
  await appendCalls(log, padded(3000));
  await expect(trim(dir, 100)).rejects.toMatchObject({ code: 'unavailable' });
  expect(numbersOf(await readEvents(localLog as any))).toHaveLength(3000);
});
