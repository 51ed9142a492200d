import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { stateOn } from './state.ts';
import { StateFile } from './state-file.ts';

function open(dataDir: string, clock?: () => number) {
  const file = new StateFile(dataDir, clock);
  onCleanup(() => file.close());
  return stateOn(file);
}

/** Runs `code` in another process, where `items` is the collection, and returns what it prints. */
async function elsewhere(dataDir: string, code: string) {
  const script = `import { stateOn } from '${new URL('state.ts', import.meta.url)}';
    import { StateFile } from '${new URL('state-file.ts', import.meta.url)}';
    const items = stateOn(new StateFile(process.argv[1])).collection('items'); ${code}`;
  const args = ['--input-type=module', '--eval', script, dataDir];
  return (await promisify(execFile)(process.execPath, args)).stdout;
}

test("another process's writes replace what this one had read", async () => {
  const dataDir = tempDir();
  const items = open(dataDir).collection('items');
  await Promise.all([items.put('changed', 1), items.put('gone', 2)]);
  const values = () => ['changed', 'gone', 'new'].map((key) => items.get(key));
  expect(values()).toEqual([1, 2, undefined]);
  await elsewhere(
    dataDir,
    `await items.put('changed', 9); await items.put('new', items.get('gone')); await items.delete('gone');`,
  );
  expect(values()).toEqual([9, undefined, 2]);
});

test('of two processes that create the same keys in a new file, exactly one wins each', async () => {
  const dataDir = tempDir();
  const race = (name: string) =>
    elsewhere(
      dataDir,
      `for (let key = 10; key < 50; key++) if (await items.create('' + key, '${name}')) console.log(key + ',${name}');`,
    );
  const wins = (await Promise.all([race('one'), race('other')])).join('').trim().split('\n');
  expect(wins).toHaveLength(40);
  expect(open(dataDir).collection('items').list().map(String)).toEqual(wins.sort());
});

test('entries expire, are listed by prefix, and stay in their collection', async () => {
  let now = 0;
  const state = open(tempDir(), () => now);
  const items = state.collection('items');
  await Promise.all([items.put('a/2', 2), items.put('a/1', 1, { expiresAt: 10 }), items.put('b', 3)]);
  expect([items.get('a/1'), items.list('a/').map(String), state.collection('other').list()]).toEqual([
    1,
    ['a/1,1', 'a/2,2'],
    [],
  ]);
  now = 10;
  expect([items.get('a/1'), items.list('a/').map(String)]).toEqual([undefined, ['a/2,2']]);
  expect(await items.create('a/1', 4)).toBe(true);
});

test('an expiry past the safe integers is read back', async () => {
  const items = open(tempDir()).collection('items');
  await items.put('far', 1, { expiresAt: 2 ** 60 });
  expect(items.list()).toEqual([['far', 1]]);
});
