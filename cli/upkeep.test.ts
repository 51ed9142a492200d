import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digestOf } from '../core/digest.ts';
import { EmbeddedLog } from '../streams/embedded-log.ts';
import { EventStore } from '../streams/event-store.ts';
import { product, workspace } from '../testing/cutover.ts';

test('a server saves a checkpoint of each ledger without being asked, and still ends on Ctrl-C', async () => {
  const { dir, spawnServer } = workspace({
    products: { shop: product('postgres://127.0.0.1:1/shop') },
    legacy: { old: { command: 'false', product: 'shop' } },
  });
  const log = new EmbeddedLog(new EventStore(join(dir, '.cutover')));
  await Promise.all(Array.from({ length: 2500 }, () => log.beat()));
  await log.close();

  const { child, exited } = await spawnServer();
  await expect.poll(() => existsSync(join(dir, '.cutover/ledgers', `${digestOf('old')}.1`))).toBe(true);
  child.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
});
