import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../testing/cleanup.ts';
import { History } from '../testing/history.ts';
import { Bookkeeper } from './bookkeeper.ts';
import { ledgerOf } from './ledger/summary.ts';

/** Each use is a new process's, and says how many events it had to read. */
async function use(history: History, dir: string) {
  let read = 0;
  const log = {
    async *read({ after = 0 }: any = {}) {
      for (const event of history.events.slice(after)) yield (read++, { position: event.position, event });
    },
  };
  const ledger = await new Bookkeeper(log, dir, 'old').withLedger(structuredClone);
  expect(ledger).toEqual(await ledgerOf('old', () => history.events));
  return read;
}

const long = () => new History().start().shadow(1500);

test('a later check reads only what is new, and gives the ledger of the whole log', async () => {
  const [history, dir] = [long(), tempDir()];
  expect(await use(history, dir)).toBe(3001);
  expect(await use(history.shadow(1, 0, 'mismatch'), dir)).toBe(3);
});

test('a checkpoint is not used for another log, or when it is damaged', async () => {
  const dir = tempDir();
  await use(long(), dir);
  const other = new History().start().start().shadow(1600, 0, 'mismatch');
  expect(await use(other, dir)).toBeGreaterThan(3200);
  writeFileSync(join(dir, 'ledgers', readdirSync(join(dir, 'ledgers'))[0]!), 'cut');
  expect(await use(other, dir)).toBe(3202);
});
