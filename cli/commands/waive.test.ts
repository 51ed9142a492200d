import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { connectClient, product, workspace } from '../../testing/cutover.ts';
import { createDatabase } from '../../testing/postgres.ts';
import { startLegacyServer } from '../demo/legacy-server.ts';

const OLD = 'the-old-static-token';
const TERMS = ['--owner', 'data-team', '--reason', 'Costs ${NOTHING}', '--expires', '90d'];
const database = await createDatabase(`
  create schema app; create schema other;
  create table app.items as select n as id, 'item ' || n as name from generate_series(1, 30) n;
  create table other.notes as select 1 as id;`);

async function shadowing() {
  const legacy = await startLegacyServer({ name: 'old', databaseUrl: database.url, schema: 'app', token: OLD });
  onCleanup(legacy.stop);
  const entry = { url: legacy.url, headers: { authorization: `Bearer ${OLD}` }, token: OLD, product: 'shop' };
  const space = workspace({ products: { shop: product(database.url) }, legacy: { old: entry } });
  const server = await space.serve();
  await space.succeed('route', 'old', 'shadow');
  const client = await connectClient(`${server.url}/legacy/old/mcp`, OLD);
  async function verdictOf(sql: string) {
    const before = (await space.events('verdict')).length;
    await client.call('query', { sql });
    return vi.waitFor(async () => (await space.events('verdict'))[before] ?? expect.fail('No verdict yet'), 20_000);
  }
  const open = async () => (await space.cli('parity', 'mismatches', 'old', '--json')).json();
  return { ...space, server, verdictOf, open, file: join(space.dir, 'waivers.yaml') };
}

test('one drafted waiver covers every OFFSET query, in a server that keeps running', async () => {
  const { verdictOf, open, cli, succeed, events, file, server } = await shadowing();
  const first = await verdictOf('select id, name from items order by id offset 27');
  await verdictOf('select name from items order by 1 limit 2 offset 3');
  const listing = await cli('parity', 'mismatches', 'old');
  expect(listing.status).toBe(1);
  expect(listing.stdout).toContain('"item 28"');
  expect(listing.stdout).toContain(`cutover parity replay old --call ${first.call}`);
  expect(JSON.stringify(await events())).not.toContain('item 28');
  const { groups } = await open();
  expect(groups).toMatchObject([
    { id: first.cause, calls: { length: 2 }, excerpt: { product: 'shop', instance: 'prod' } },
  ]);

  writeFileSync(file, '# Reviewed weekly.\n');
  expect(await succeed('parity', 'waive', 'old', first.cause, ...TERMS)).toContain('has: offset');
  expect((await open()).open).toBe(2);
  await succeed('parity', 'waive', 'old', first.cause, ...TERMS, '--name', 'offset', '--write');
  const written = readFileSync(file, 'utf8');
  expect(written).toContain('# Reviewed weekly.');
  expect((await open()).open).toBe(0);

  const waived = await verdictOf('select count(*) from items offset 0');
  expect(waived).toMatchObject({ verdict: 'waived', evidence: false, waivers: [{ name: 'offset' }] });
  expect(waived.configuration).not.toBe(first.configuration);
  expect((await verdictOf("select 'OFFSET 1'")).verdict).toBe('mismatch');
  expect((await verdictOf('select * from items order by id')).plants).toEqual({ planted: 4, survived: [] });

  writeFileSync(file, written.replace('has: offset', 'has: ofset'));
  expect(await verdictOf('table items offset 29')).toMatchObject({
    verdict: 'waived',
    configuration: waived.configuration,
  });
  expect(server.output.stderr).toMatch(/The waivers stay as they were.*waivers.yaml:\d+: old.0.calls.has/);
  expect((await cli('parity', 'mismatches', 'old')).status).toBe(2);

  writeFileSync(file, written.replace(/expires: .*/, 'expires: 2020-01-01'));
  const expired = { verdict: 'mismatch', expired: ['offset'], configuration: waived.configuration };
  expect(await verdictOf('table items offset 28')).toMatchObject(expired);
  expect((await cli('parity', 'mismatches', 'old')).stdout).toContain('offset expired at 2020-01-01');
});

test('a mismatch that cannot be replayed is closed as recorded', async () => {
  const { verdictOf, open, succeed, events } = await shadowing();
  const { cause } = await verdictOf("select id, 'postgres://u:hunter2@h' from other.notes");
  expect((await open()).groups).toMatchObject([{ where: 'outside_product', excerpt: { redacted: true } }]);
  await succeed('parity', 'waive', 'old', cause, ...TERMS, '--exact', '--write');
  expect((await open()).open).toBe(0);
  expect((await events('verdict')).at(-1)).toMatchObject({ verdict: 'waived', fromRecord: true, evidence: false });
});

test("one command accepts a preset's waivers, and again renews them", async () => {
  const old = { preset: 'server-postgres', command: 'unused', token: OLD, product: 'shop' };
  const { dir, cli, succeed } = workspace({ products: { shop: product(database.url) }, legacy: { old } });
  const accept = (owner: string, zone = 'Asia/Tokyo') => [
    'parity',
    'waive',
    'old',
    '--preset',
    '--owner',
    owner,
    '--expires',
    '2999-01-01',
    '--time-zone',
    zone,
  ];
  await succeed(...accept('first'));
  const first = readFileSync(join(dir, 'waivers.yaml'), 'utf8');
  expect(first).toMatch(/loss: .*\n *timeZone: Asia\/Tokyo/);
  await succeed(...accept('second'));
  expect(readFileSync(join(dir, 'waivers.yaml'), 'utf8')).toBe(first.replaceAll('owner: first', 'owner: second'));
  expect((await cli(...accept('first', 'Mars'))).stderr).toContain('--time-zone: must be a time zone');
  expect((await cli('parity', 'waive', 'old', 'abc', ...TERMS)).stderr).toContain('No open mismatch');
});
