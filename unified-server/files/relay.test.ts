import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { onCleanup, tempDir } from '../../testing/cleanup.ts';
import { BIN, connectClient, startCommand, withCall } from '../../testing/cutover.ts';
import { gateway, reference, toolNames } from '../../testing/gateway.ts';

const files = {
  digest: { inputs: ['path'] },
  digest_all: { inputs: ['paths'] },
  copy: { inputs: ['from'], outputs: ['to'] },
  confirm_copy: { inputs: ['from'], outputs: ['to'] },
  link: { outputs: ['to'] },
  idle: { outputs: ['to'] },
};
const paths = { command: process.execPath, args: [join(import.meta.dirname, 'path-tool.mjs')], prefix: '', files };
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const filesIn = (dir) => readdirSync(dir, { recursive: true, withFileTypes: true }).filter((one) => !one.isDirectory());
const bytes = randomBytes(3_000_000);

async function connect(url, token, ...flags) {
  const client = new Client({ name: 'laptop', version: '1' }, { capabilities: { elicitation: {} } });
  const args = [BIN, 'connect', url, ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { CUTOVER_TOKEN: token } }));
  onCleanup(() => client.close());
  return withCall(client);
}

async function upload(at, token, body, name = 'a.bin') {
  const headers = { authorization: `Bearer ${token}` };
  return (await (await fetch(`${at.url}/files?name=${name}`, { method: 'POST', headers, body })).json()).file.uri;
}

let inner, outer, client, home, elsewhere, exchange;

beforeAll(async () => {
  [home, elsewhere, exchange] = [tempDir(), tempDir(), tempDir()].map((dir) => realpathSync(dir));
  const fs = reference('filesystem', [exchange], {
    filesDir: exchange,
    files: { read_text_file: { inputs: ['path'] }, write_file: { outputs: ['path'] } },
  });
  inner = await gateway({ servers: { paths, fs } });
  outer = await gateway({
    servers: { lab: { ...(await inner.entry()), prefix: '' } },
    profiles: { few: { exposure: 'dynamic' } },
  });
  writeFileSync(join(home, 'résumé 1.tar.gz'), bytes);
  writeFileSync(join(home, 'note.txt'), 'hello');
  writeFileSync(join(elsewhere, 'private.txt'), 'private');
  const first = await inner.connect();
  await vi.waitFor(
    async () => expect(await toolNames(first)).toEqual(expect.arrayContaining(['digest', 'fs__write_file'])),
    20_000,
  );
  client = await connect(outer.url, await outer.token('--name', 'laptop'), '--allow', home);
}, 60_000);

describe('through connect and two gateways', () => {
  test('a tool gets the bytes under their name, and the caller sees only its own path', async () => {
    const path = join(home, 'résumé 1.tar.gz');
    expect((await client.call('digest', { path })).json).toEqual({
      path,
      name: 'résumé 1.tar.gz',
      sha256: sha256(bytes),
    });
  });

  test('files of one name in a list stay apart', async () => {
    mkdirSync(join(home, 'sub'));
    writeFileSync(join(home, 'sub/note.txt'), '');
    expect((await client.call('digest_all', { paths: ['note.txt', 'sub/note.txt'] })).json).toEqual([
      { path: 'note.txt', name: 'note.txt', sha256: sha256('hello') },
      { path: 'sub/note.txt', name: 'note.txt', sha256: sha256('') },
    ]);
  });

  test('an output replaces the named file and keeps its mode, and no gateway keeps anything', async () => {
    const to = join(home, 'copy.bin');
    writeFileSync(to, 'old', { mode: 0o640 });
    const result = await client.callTool({ name: 'copy', arguments: { from: 'résumé 1.tar.gz', to } });
    expect(result).toEqual({
      content: [
        { type: 'text', text: '{}' },
        { type: 'text', text: `The output "to" is at ${to}` },
      ],
    });
    expect(sha256(readFileSync(to))).toBe(sha256(bytes));
    expect(statSync(to).mode & 0o777).toBe(0o640);
    for (const { dir } of [inner, outer]) expect(filesIn(join(dir, '.cutover/files'))).toEqual([]);
  });

  test('the real filesystem server reads and writes files of the caller', async () => {
    expect((await client.call('fs__read_text_file', { path: 'note.txt' })).text).toBe('hello');
    const path = join(home, 'new.md');
    const result = await client.callTool({ name: 'fs__write_file', arguments: { path, content: '# New' } });
    expect(result.structuredContent).toEqual({ content: `Successfully wrote to ${path}` });
    expect(readFileSync(path, 'utf8')).toBe('# New');
    expect(readdirSync(exchange)).toEqual([]);
  });

  test("files outlast a tool's question, which names the caller's path as its progress does", async () => {
    const heard = [];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      heard.push(params.message);
      return { action: 'accept', content: {} };
    });
    const onprogress = ({ message }) => heard.push(message);
    const call = { name: 'confirm_copy', arguments: { from: 'note.txt', to: 'confirmed.txt' } };
    expect(await client.callTool(call, undefined, { onprogress })).not.toHaveProperty('isError');
    expect(heard).toEqual(['Read note.txt', 'Copy note.txt?']);
    expect(readFileSync(join(home, 'confirmed.txt'), 'utf8')).toBe('hello');
    for (const { dir } of [inner, outer]) expect(filesIn(join(dir, '.cutover/files'))).toEqual([]);
  });

  test('an output that was not written, or is a link, leaves the local file alone', async () => {
    expect((await client.call('idle', { to: 'note.txt' })).json).toEqual({ to: '(temporary)/note.txt' });
    expect((await client.call('link', { to: 'note.txt' })).json.code).toBe('invalid_file');
    expect(readFileSync(join(home, 'note.txt'), 'utf8')).toBe('hello');
  });

  test('nothing outside the allowed folders is read or written', async () => {
    const secret = join(elsewhere, 'private.txt');
    symlinkSync(secret, join(home, 'link.txt'));
    symlinkSync(elsewhere, join(home, 'door'));
    execFileSync('mkfifo', [join(home, 'pipe')]);
    const read = async (path) => (await client.call('digest', { path })).json.code;
    const write = async (to) => (await client.call('copy', { from: 'note.txt', to })).json.code;
    for (const path of [
      secret,
      `${home}/..${secret.slice(secret.lastIndexOf('/cutover-test'))}`,
      'door/private.txt',
      'door/none',
      `${home}-2/x`,
    ]) {
      expect([await read(path), await write(path)], path).toEqual(['path_refused', 'path_refused']);
    }
    expect([await read('link.txt'), await write('link.txt')]).toEqual(['path_refused', 'invalid_file']);
    expect([await read('pipe'), await write('pipe'), await read('.')]).toEqual(Array(3).fill('invalid_file'));
    expect([await read('none'), await write('none/x')]).toEqual(['not_found', 'not_found']);
    expect(readdirSync(elsewhere)).toEqual(['private.txt']);
    expect(readFileSync(secret, 'utf8')).toBe('private');
  });

  test('a gateway lists the marks, and connect lists local paths', async () => {
    const pathOf = async (one) =>
      (await one.listTools()).tools.find(({ name }) => name === 'digest').inputSchema.properties.path;
    expect(await pathOf(await outer.connect())).toMatchObject({
      format: 'uri',
      'x-mcp-file': { transferModes: ['upload'] },
    });
    expect(await pathOf(client)).toEqual({
      type: 'string',
      description: `Give the path of a local file to read, in ${home}.`,
    });
  });

  test('files are relayed under dynamic exposure too', async () => {
    const few = await connect(outer.url, await outer.token('--profile', 'few'), '--allow', home);
    expect((await few.call('describe_tool', { name: 'digest' })).text).toContain('local file');
    const answer = await few.call('call_tool', { name: 'digest', arguments: { path: 'note.txt' } });
    expect(answer.json.sha256).toBe(sha256('hello'));
  });

  test('without --allow it bridges, and reads no file', async () => {
    const plain = await connect(outer.url, await outer.token());
    expect((await plain.call('fs__list_allowed_directories')).text).toContain(exchange);
    expect((await plain.call('digest', { path: join(home, 'note.txt') })).json.code).toBe('path_refused');
  });

  test('transfers are logged without their content', async () => {
    await client.call('copy', { from: 'note.txt', to: 'logged.txt' });
    const events = (await outer.events('file')).filter(({ caller }) => caller === 'laptop').slice(-4);
    expect(events.map(({ action }) => action)).toEqual(['upload', 'download', 'delete', 'delete']);
    expect(events[0]).toMatchObject({
      outcome: 'ok',
      size: 5,
      sha256: createHash('sha256').update('hello').digest('base64url'),
    });
    expect(JSON.stringify(events)).not.toContain('hello');
  });
});

describe('at a gateway', () => {
  test('a host path is refused, as an input and as an output', async () => {
    const path = join(elsewhere, 'private.txt');
    for (const direct of [await inner.connect(), await outer.connect()]) {
      for (const [tool, given] of [
        ['digest', { path }],
        ['digest', { path: `file://${path}` }],
        ['digest', { path: [[path]] }],
        ['digest_all', { paths: [path] }],
        ['idle', { to: path }],
        ['idle', { to: '..' }],
      ]) {
        expect((await direct.call(tool, given)).json.code).toBe('invalid_arguments');
      }
    }
  });

  test('another token gets "not found", though both share the token of the next hop', async () => {
    const [mine, theirs] = [await outer.token(), await outer.token()];
    const path = await upload(outer, mine, 'mine');
    const other = await connectClient(outer.url, theirs);
    expect((await other.call('digest', { path })).json.code).toBe('not_found');
    for (const method of ['GET', 'DELETE']) {
      const headers = { authorization: `Bearer ${theirs}` };
      expect((await fetch(`${outer.url}/files/${path.split('/').pop()}`, { method, headers })).status).toBe(404);
    }
    expect((await (await connectClient(outer.url, mine)).call('digest', { path })).json.sha256).toBe(sha256('mine'));

    const entry = await inner.entry();
    const sharing = await gateway({ servers: { lab: { ...entry, prefix: '' } } });
    const held = await upload(inner, entry.headers.Authorization.slice('Bearer '.length), 'held');
    expect((await (await sharing.connect()).call('digest', { path: held })).json.code).toBe('not_found');
  });

  test("a further gateway's refusal reaches the caller by name", async () => {
    const small = await gateway({ servers: { paths }, files: { maxFileSize: '1MB' } });
    const front = await gateway({ servers: { lab: { ...(await small.entry()), prefix: '' } } });
    const laptop = await connect(front.url, await front.token(), '--allow', home);
    expect((await laptop.call('digest', { path: 'résumé 1.tar.gz' })).json.code).toBe('too_large');
    for (const { dir } of [small, front]) expect(filesIn(join(dir, '.cutover/files'))).toEqual([]);
  });

  test.each([
    [{ digets: { inputs: ['path'] } }, 'the tool "digets"'],
    [{ digest: { inputs: ['file'] } }, '"file", which is no argument'],
    [{ idle: { inputs: ['count'] } }, 'neither a string nor'],
  ])('a server with the declaration %j takes no calls, and says why', async (wrong, reason) => {
    const direct = await (await gateway({ servers: { paths: { ...paths, files: wrong } } })).connect();
    const { json } = await direct.call('digest', { path: join(elsewhere, 'private.txt') });
    expect(json).toMatchObject({ code: 'unavailable', message: expect.stringContaining(reason) });
  });

  test('a declaration on a `url` that does not take the file is an error', async () => {
    const lab = { ...(await inner.entry()), files: { fs__get_file_info: { inputs: ['path'] } } };
    const direct = await (await gateway({ servers: { lab } })).connect();
    expect((await direct.call('lab__fs__get_file_info', { path: exchange })).json.message).toContain(
      'must be a Cutover',
    );
  });
});

test('connect bridges to a server that is not a Cutover, without a token', async () => {
  const web = createServer(async (request, response) => {
    const server = new McpServer({ name: 'other', version: '1' });
    server.registerTool('echo', { inputSchema: { path: z.string() } }, ({ path }) => ({
      content: [{ type: 'text', text: path }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(web.listen(0, '127.0.0.1'), 'listening');
  onCleanup(() => (web.close(), web.closeAllConnections()));
  const plain = await connect(`http://127.0.0.1:${web.address().port}/mcp`, '');
  expect((await plain.call('echo', { path: '/any/path' })).text).toBe('/any/path');
});

test.each([[['ftp://localhost']], [['http://user:secret@localhost']], [['http://localhost', '--allow', '']]])(
  'connect %j does not start',
  async (args) => {
    const { status, stderr } = await startCommand(['connect', ...args], home).done;
    expect(status).toBe(2);
    expect(stderr).not.toContain('secret');
  },
);
