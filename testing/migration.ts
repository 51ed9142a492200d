import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { vi } from 'vitest';
import { tempDir } from './cleanup.ts';
import { connectClient, product, startCommand, workspace } from './cutover.ts';
import { OLD_TOKEN, SERVER_POSTGRES } from './legacy.ts';
import { createDatabase } from './postgres.ts';

const QUIET_MS = 500;

/** The real `server-postgres` behind the shim `old`, on short windows, with the operators `first` and `second`. */
export async function migration(settings: object = {}) {
  const [shop, outlet] = await Promise.all(
    ['shop', 'outlet'].map((name) =>
      createDatabase(`create table items as select n as id, '${name} ' || n as name from generate_series(1, 50) n`),
    ),
  );
  const pidFile = join(tempDir(), 'pid');
  const old = {
    preset: 'server-postgres',
    command: '/bin/sh',
    args: ['-c', 'echo $$ > "$0"; exec "$@"', pidFile, process.execPath, SERVER_POSTGRES, shop!.url],
    token: OLD_TOKEN,
    product: 'shop',
    // The latency of a busy test machine says nothing.
    criteria: { parity: { sqlCalls: 5 }, health: { calls: 5, slackMs: 60_000 }, quiet: { period: `${QUIET_MS}ms` } },
  };
  const products = { shop: product(shop!.url, ['public']), outlet: product(outlet!.url, ['public']) };
  const place = workspace({ products, legacy: { old }, ...settings });
  const server = await place.serve();
  const client = await connectClient(`${server.url}/legacy/old/mcp`, OLD_TOKEN, 'nightly-report');
  const operators: Record<string, string> = {};
  for (const name of ['first', 'second'])
    operators[name] = await place.token('--name', name, '--grant', 'shop/*', '--scope', 'operator');
  const as = (operator: string, ...argv: string[]) =>
    startCommand(argv, place.dir, { CUTOVER_TOKEN: operators[operator] }).done;

  /** Leaves the first four criteria passing. */
  async function gatherEvidence() {
    await place.succeed('route', 'old', 'shadow');
    const before = (await place.events('verdict')).length;
    for (let id = 1; id <= 5; id++) await client.call('query', { sql: `select * from items where id = ${id}` });
    await vi.waitUntil(async () => (await place.events('verdict')).length >= before + 5, 20_000);
    await place.succeed('parity', 'isolation', '--runs', '0');
  }

  /** Leaves all but `approval` passing. */
  async function becomeQuiet() {
    for (const mode of ['unified', 'legacy']) await place.succeed('route', 'old', mode);
    await client.call('query', { sql: 'select * from items where id = 1' });
    await place.succeed('route', 'old', 'unified');
    await as('first', 'decommission', 'attest', 'old', 'bypass');
    await sleep(QUIET_MS);
  }

  const legacyPid = () => Number(readFileSync(pidFile, 'utf8'));
  return { ...place, shop: shop!, server, client, operators, as, gatherEvidence, becomeQuiet, legacyPid };
}
