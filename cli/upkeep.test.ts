import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkpointName } from '../decommission/bookkeeper.ts';
import { product, workspace } from '../testing/cutover.ts';
import { callNumber, openLog, ownStream, plainClient, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';

async function servedUntilCheckpoint(nats?: object) {
  const config = {
    nats,
    products: { shop: product('postgres://127.0.0.1:1/shop') },
    legacy: { old: { command: 'false', product: 'shop' } },
  };
  const place = workspace(config);
  const { log, shelf } = await openLog({ dataDir: join(place.dir, '.cutover'), nats });
  const through = { endpoint: 'legacy/old', tool: 'forgotten', side: 'legacy' } as const;
  await Promise.all(range(0, 2500).map((n) => log.append(callNumber(n, through))));
  const server = await place.spawnServer();
  await expect.poll(() => shelf.get(checkpointName('old'))).toBeDefined();
  return { ...server, config };
}

test('a server saves a checkpoint of each ledger without being asked, and still ends on Ctrl-C', async () => {
  const { child, exited } = await servedUntilCheckpoint();
  child.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
});

test("a check on a new machine starts from a server's checkpoint on NATS", async () => {
  const nats = ownStream((await startNats()).url);
  const { config } = await servedUntilCheckpoint(nats);
  // Only the checkpoint now knows these calls.
  await (await plainClient(nats.url)).manager.streams.purge(nats.stream, { filter: `${nats.subjectPrefix}call.>` });
  const { criteria } = (await workspace(config).cli('decommission', 'check', 'old', '--json')).json();
  expect(criteria[0]).toMatchObject({ id: 'names', status: 'fail', detail: expect.stringContaining('forgotten') });
});
