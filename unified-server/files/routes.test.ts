import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Shutdown } from '../../core/shutdown.ts';
import { onCleanup, tempDir } from '../../testing/cleanup.ts';
import { AllowedFolders } from './allowed-folders.ts';
import { filesSchema } from './config.ts';
import { NextGateway } from './next-gateway.ts';
import { fileRoutes } from './routes.ts';
import { removeLeftovers, Scratch } from './scratch.ts';
import { DiskStorage } from './storage.ts';
import { FileStore } from './store.ts';

/** The routes on a server whose deadline for a request is short enough to wait for. */
async function serve(quotas = {}) {
  const dir = tempDir();
  const events = [];
  const store = new FileStore(new DiskStorage(dir, console), filesSchema.parse(quotas), Date.now);
  const routes = fileRoutes(store, { assertWritable() {}, append: async (event) => void events.push(event) });
  const server = createServer({ requestTimeout: 500, connectionsCheckingInterval: 50 }, (incoming, response) => {
    const principal = { name: incoming.headers.from ?? 'ann' };
    routes(incoming, response, { endpoint: 'work', principal, rest: incoming.url.split('?')[0].split('/').slice(2) });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => (server.close(), server.closeAllConnections(), store.close()));
  const url = `http://127.0.0.1:${server.address().port}`;
  const post = async (body, headers = {}, name = 'a') =>
    (await fetch(`${url}/files?name=${name}`, { method: 'POST', body, headers })).json();
  const get = ({ uri }) => fetch(`${url}/files/${uri.split('/').pop()}`);
  function start(first) {
    const sending = request(`${url}/files?name=a`, { method: 'POST' }).on('error', () => {});
    sending.write(first);
    const answer = new Promise((resolve) => sending.on('response', (response) => resolve(json(response))));
    return Object.assign(sending, { answer });
  }
  const onDisk = () =>
    readdirSync(dir, { recursive: true, withFileTypes: true })
      .filter((one) => one.isFile())
      .map((one) => join(one.parentPath, one.name));
  return { url, server, events, post, get, start, onDisk };
}

test('an upload comes back with its digest, and one that does not match its digest is not kept', async () => {
  const { post, get, onDisk } = await serve();
  const headers = { 'content-digest': `sha-256=:${createHash('sha256').update('right').digest('base64')}:` };
  expect((await post('wrong', headers)).code).toBe('invalid_file');
  expect(onDisk()).toEqual([]);
  const response = await get((await post('right', headers)).file);
  expect([await response.text(), response.headers.get('content-digest')]).toEqual(['right', headers['content-digest']]);
});

test("a download's name is escaped as RFC 8187 asks", async () => {
  const { post, get } = await serve();
  const response = await get((await post('x', {}, "Ann's résumé (1)*.pdf")).file);
  expect(response.headers.get('content-disposition')).toBe(
    "attachment; filename*=UTF-8''Ann%27s%20r%C3%A9sum%C3%A9%20%281%29%2A.pdf",
  );
});

test.each(['', '..', 'a%2Fb', 'a%5Cb', 'a%00', 'é'.repeat(128)])('the name "%s" is refused', async (name) => {
  expect((await (await serve()).post('x', {}, name)).code).toBe('invalid_arguments');
});

test('a size is refused while the file still streams', async () => {
  const { start, onDisk } = await serve({ maxFileSize: '1KB' });
  expect((await start(Buffer.alloc(1025)).answer).code).toBe('too_large');
  expect(onDisk()).toEqual([]);
});

test("uploads at once share a caller's quota, and no other's", async () => {
  const { start, post, onDisk } = await serve({ maxSize: 1000, maxFiles: 2 });
  const first = start(Buffer.alloc(600));
  await expect.poll(() => onDisk().map((path) => readFileSync(path).length)).toEqual([600]);
  expect((await start(Buffer.alloc(600)).answer).code).toBe('over_quota');
  expect((await post(Buffer.alloc(400))).file.size).toBe(400);
  expect((await post('')).message).toContain('2 files');
  expect((await post(Buffer.alloc(1000), { from: 'bob' })).file.size).toBe(1000);
  expect((await first.end().answer).file.size).toBe(600);
});

test('an aborted upload leaves nothing, is logged, and gives its room back', async () => {
  const { start, post, onDisk, events } = await serve({ maxFiles: 1 });
  const sending = start('half');
  await expect.poll(onDisk).toHaveLength(1);
  sending.destroy();
  await expect.poll(() => events).toMatchObject([{ action: 'upload', code: 'cancelled' }]);
  expect(onDisk()).toEqual([]);
  expect((await post('whole')).file.size).toBe(5);
});

test('an expired file leaves the disk', async () => {
  const { post, get, onDisk } = await serve({ expires: '200ms' });
  const { file } = await post('brief');
  await expect.poll(onDisk, { timeout: 5000 }).toEqual([]);
  expect((await get(file)).status).toBe(404);
});

test("a slow upload outlasts the server's deadline for requests, which then holds again", async () => {
  const { start, server } = await serve();
  const sending = start('slow');
  await sleep(1200);
  expect((await sending.end('ly').answer).file.size).toBe(6);
  expect(server.requestTimeout).toBe(500);
});

test('a file that was damaged at a gateway replaces nothing, and leaves no part', async () => {
  const { url, post, onDisk } = await serve();
  const { file } = await post('right');
  writeFileSync(onDisk()[0], 'wrong');
  const home = tempDir();
  writeFileSync(join(home, 'out'), 'old');
  const slot = { argument: 'to', index: 0 };
  const next = new NextGateway({ url }, new AbortController().signal, new Shutdown());
  const { content } = await next.written(slot, { content: [], _meta: { 'cutover/files': [{ ...slot, file }] } });
  const target = await (await AllowedFolders.open([home], home)).output('out');
  await expect(target.save(content)).rejects.toMatchObject({ code: 'unavailable' });
  const altered = { ...content, open: async () => [Buffer.from('wrong')] };
  await expect(target.save(altered)).rejects.toMatchObject({ code: 'invalid_file' });
  expect([readdirSync(home), readFileSync(join(home, 'out'), 'utf8')]).toEqual([['out'], 'old']);
});

test('the folders of a dead process are removed, and no others', async () => {
  const dir = tempDir();
  await new Scratch(dir).path();
  for (const name of [`cutover-${process.ppid}-0123abcd-1`, 'photos']) mkdirSync(join(dir, name));
  const living = readdirSync(dir);
  for (const pid of [spawnSync('true').pid, process.pid]) mkdirSync(join(dir, `cutover-${pid}-0123abcd-1`));
  await removeLeftovers(dir);
  expect(readdirSync(dir)).toEqual(living);
});
