import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { onCleanup, tempDir } from '../testing/cleanup.ts';
import { openLog, ownStream, plainClient, range } from '../testing/event-logs.ts';
import { startNats } from '../testing/nats.ts';

const server = await startNats();

async function replica(nats?: object, more = {}) {
  const opened = await openLog({ nats, ...more });
  return { ...opened, items: opened.state.collection<unknown>('items') };
}

test('a write, a change and a deletion reach a running replica, and one that starts later', async () => {
  const nats = ownStream(server.url);
  const [one, other] = [await replica(nats), await replica(nats)];
  await Promise.all([one.items.put('a b/ü.*', 1), one.items.put('gone', 2), one.items.put('changed', 3)]);
  await expect.poll(() => other.items.list()).toHaveLength(3);
  await Promise.all([other.items.delete('gone'), other.items.put('changed', 4)]);
  const expected = [
    ['a b/ü.*', 1],
    ['changed', 4],
  ];
  expect((await replica(nats)).items.list()).toEqual(expected);
  await expect.poll(() => one.items.list()).toEqual(expected);
});

test('of replicas that create the same keys, exactly one wins each, and a deleted key is free again', async () => {
  const nats = ownStream(server.url);
  const all = [await replica(nats), await replica(nats), await replica(nats)];
  for (const key of range(0, 10).map(String)) {
    const won = await Promise.all(all.map(({ items }, index) => items.create(key, index)));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(all.map(({ items }) => items.get(key))).toEqual(Array(3).fill(won.indexOf(true)));
  }
  await all[0]!.items.delete('0');
  expect(await all[1]!.items.create('0', 'again')).toBe(true);
});

test('what was stored before NATS is carried over, but not what is local', async () => {
  const [dataDir, nats] = [tempDir(), ownStream(server.url)];
  const before = await replica(undefined, { dataDir });
  await before.items.put('kept', 1);
  await before.state.collection('rows', { local: true }).put('row', 'private');
  await before.close();
  const after = await replica(nats, { dataDir });
  await after.state.collection('rows', { local: true }).put('another', 'private');
  const other = await replica(nats);
  expect([other.items.list(), other.state.collection('rows').list()]).toEqual([[['kept', 1]], []]);
});

test('a replica that is cut off serves its copy, takes changes and hands them on, but claims no name', async () => {
  const own = await startNats();
  const nats = { url: own.url };
  // Its clock is far behind, and its change must win all the same.
  const [one, other] = [await replica(nats), await replica(nats, { clock: () => 1000 })];
  await one.items.put('token', 'active');
  await expect.poll(() => other.items.get('token')).toBe('active');
  await own.stop();
  await other.items.put('token', 'revoked');
  expect([one.items.get('token'), other.items.get('token')]).toEqual(['active', 'revoked']);
  expect(other.notes.join()).toContain('The change holds on this machine');
  await expect(other.items.create('name', 1)).rejects.toMatchObject({ code: 'unavailable' });
  await own.start();
  await expect.poll(() => one.items.get('token')).toBe('revoked');
});

test('a bucket that is lost, or put back to an older state, undoes no change', async () => {
  const nats = ownStream(server.url);
  const { manager, connection } = await plainClient(server.url);
  const stream = `KV_${nats.stream}_STATE`;
  const one = await replica(nats);
  await one.items.put('token', 'active');
  const older = (await manager.streams.getMessage(stream, { seq: 1 }))!;
  await one.items.put('token', 'revoked');
  const onNewMachine = async () => {
    const { items, close } = await replica(nats);
    return Promise.resolve(items.get('token')).finally(close);
  };

  await manager.streams.delete(stream);
  await expect.poll(onNewMachine).toBe('revoked');
  await connection.request(older.subject, older.data);
  await expect.poll(onNewMachine).toBe('revoked');
  expect(one.items.get('token')).toBe('revoked');
});

test('an entry that has expired leaves the bucket', async () => {
  const nats = ownStream(server.url);
  const { manager } = await plainClient(server.url);
  let now = 0;
  const { items } = await replica(nats, { clock: () => now });
  await Promise.all([items.put('brief', 1, { expiresAt: 10 }), items.put('lasting', 2)]);
  now = 11;
  await expect.poll(async () => (await manager.streams.info(`KV_${nats.stream}_STATE`)).state.messages).toBe(1);
  expect(items.list()).toEqual([['lasting', 2]]);
});

test('a value that is too large for NATS holds up no other change, and claims no name', async () => {
  const nats = ownStream(server.url);
  const [one, other] = [await replica(nats), await replica(nats)];
  const large = 'x'.repeat(2 ** 20);
  await one.items.put('large', large);
  await one.items.put('token', 'revoked');
  await expect.poll(() => other.items.list()).toEqual([['token', 'revoked']]);
  await expect(one.items.create('name', large)).rejects.toMatchObject({ code: 'too_large' });
  expect(one.notes).toEqual([expect.stringContaining('too large for NATS')]);
});

test('a replica that cannot write its copy still obeys changes, says why, and stores them once it can', async () => {
  const nats = ownStream(server.url);
  const [one, other] = [await replica(nats), await replica(nats)];
  await Promise.all([one.items.put('token', 'active'), one.items.put('gone', 1)]);
  await expect.poll(() => other.items.list()).toHaveLength(2);
  const file = new DatabaseSync(join(other.dataDir, 'state.db'));
  onCleanup(() => void file.close());
  file.exec("create trigger refuse before insert on entries begin select raise(fail, 'disk is full'); end");
  await Promise.all([one.items.put('token', 'revoked'), one.items.delete('gone'), one.items.put('new', 2)]);
  const expected = [
    ['new', 2],
    ['token', 'revoked'],
  ];
  await expect.poll(() => other.items.list()).toEqual(expected);
  expect(other.items.get('token')).toBe('revoked');
  expect(other.notes).toEqual([expect.stringMatching(/^state.db cannot be written: disk is full/)]);
  file.exec('drop trigger refuse');
  const sameMachine = await replica(undefined, { dataDir: other.dataDir });
  await expect.poll(() => sameMachine.items.list()).toEqual(expected);
});

test('an outage of the state is not blamed on the stream of events', async () => {
  const own = await startNats();
  await own.stop();
  expect((await replica({ url: own.url })).notes).toEqual([expect.stringMatching(/^The bucket CUTOVER_STATE on NATS/)]);
});
