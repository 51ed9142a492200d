import { createHash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { connectClient, workspace } from '../../testing/cutover.ts';
import { toolNames } from '../../testing/gateway.ts';
import { startNats } from '../../testing/nats.ts';
import { idOf } from './content.ts';

const paths = {
  command: process.execPath,
  args: [join(import.meta.dirname, 'path-tool.mjs')],
  prefix: '',
  files: { digest: { inputs: ['path'] }, copy: { inputs: ['from'], outputs: ['to'] } },
};
const bytes = randomBytes(3_000_000);
const sha256 = (of) => createHash('sha256').update(of).digest('hex');

let nats, a, b, ann, bob;

/** A process with a `dataDir` of its own. */
async function replica(place) {
  const server = await place.spawnServer();
  const url = `${server.url}/mcp/work`;
  const send = (method, path, token = ann, body = undefined) =>
    fetch(`${url}/files${path}`, { method, body, headers: { authorization: `Bearer ${token}` } });
  const post = () => send('POST', '?name=a.bin', ann, bytes);
  return {
    ...server,
    place,
    post,
    upload: async () => (await (await post()).json()).file.uri,
    get: (uri, token) => send('GET', `/${idOf(uri)}`, token),
    delete: (uri, token) => send('DELETE', `/${idOf(uri)}`, token),
    async connect(token = ann) {
      const client = await connectClient(url, token);
      await vi.waitFor(async () => expect(await toolNames(client)).toContain('digest'), 20_000);
      return client;
    },
  };
}

const digestOf = async (response) => sha256(Buffer.from(await (await response).arrayBuffer()));

beforeAll(async () => {
  nats = await startNats();
  const config = {
    nats: { url: nats.url },
    servers: { paths },
    namespaces: { all: { servers: ['paths'] } },
    endpoints: { work: { namespaces: ['all'] } },
  };
  const first = workspace(config);
  [ann, bob] = [await first.token('--endpoint', 'work'), await first.token('--endpoint', 'work')];
  [a, b] = await Promise.all([replica(first), replica(workspace(config))]);
}, 60_000);

test('a file from one replica is at once used, downloaded and deleted on the other', async () => {
  const client = await b.connect();
  const uri = await a.upload();
  expect((await client.call('digest', { path: uri })).json.sha256).toBe(sha256(bytes));
  expect(await digestOf(b.get(uri))).toBe(sha256(bytes));
  expect((await b.delete(uri)).status).toBe(204);
  expect((await a.get(uri)).status).toBe(404);
});

test("a call's output on one replica is downloaded from the other", async () => {
  const result = await (await b.connect()).callTool({ name: 'copy', arguments: { from: await a.upload(), to: 'out' } });
  expect(await digestOf(a.get(result._meta['cutover/files'][0].file.uri))).toBe(sha256(bytes));
});

test('another token finds the file on neither', async () => {
  const uri = await a.upload();
  for (const one of [a, b]) {
    expect([(await one.get(uri, bob)).status, (await one.delete(uri, bob)).status]).toEqual([404, 404]);
    expect((await (await one.connect(bob)).call('digest', { path: uri })).json.code).toBe('not_found');
  }
  expect(await digestOf(b.get(uri))).toBe(sha256(bytes));
});

test.each(['SIGTERM', 'SIGKILL'])('a file outlasts a %s of the replica that took it', async (signal) => {
  const uri = await a.upload();
  a.child.kill(signal);
  await a.exited;
  expect(await digestOf(b.get(uri))).toBe(sha256(bytes));
  a = await replica(a.place);
  expect(await digestOf(a.get(uri))).toBe(sha256(bytes));
});

test('while NATS is down files are unavailable and other calls are served, and then the files are back', async () => {
  const client = await b.connect();
  const uri = await a.upload();
  await nats.stop();
  for (const response of [await b.post(), await b.get(uri), await b.delete(uri)]) {
    const text = await response.text();
    expect(JSON.parse(text).code).toBe('unavailable');
    expect(text).not.toContain(new URL(nats.url).port);
  }
  expect((await client.call('digest', { path: uri })).json.code).toBe('unavailable');
  expect((await client.call('idle', { to: 'word' })).json).toEqual({ to: 'word' });
  await nats.start();
  expect(await digestOf(b.get(uri))).toBe(sha256(bytes));
});
