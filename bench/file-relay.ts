// Sends a file through `connect` and two gateways and back: `npm run build && node bench/file-relay.ts [MEGABYTES]`.
// It checks digests and memory, not speed. Peaks come from /proc, so it runs on Linux.
import { createHash, randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { cleanUp, onCleanup, tempDir } from '../testing/cleanup.ts';
import { BIN, connectClient, withCall, workspace } from '../testing/cutover.ts';
import { megabytesOf } from '../testing/process-stats.ts';

const MEGABYTES = Number(process.argv[2] ?? 1024);
/** Buffers wait for the collector, so a peak rises by some. A process that held the file would pass this. */
const MAX_GROWTH_MB = 150;
const CALL_TIMEOUT_MS = 10 * 60_000;

async function startGateway(server: object) {
  const place = workspace({
    servers: { next: { ...server, prefix: '' } },
    namespaces: { all: { servers: ['next'] } },
    endpoints: { work: { namespaces: ['all'] } },
  });
  const { url, child } = await place.spawnServer();
  return { url: `${url}/mcp/work`, pid: child.pid, token: () => place.token('--endpoint', 'work') };
}

function* randomMegabytes(count: number): Generator<Buffer> {
  for (let made = 0; made < count; made++) yield randomBytes(2 ** 20);
}

async function digestOfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}

try {
  const home = tempDir();
  await writeFile(join(home, 'small.bin'), randomMegabytes(1));
  await writeFile(join(home, 'large.bin'), randomMegabytes(MEGABYTES));
  const inner = await startGateway({
    command: process.execPath,
    args: [join(import.meta.dirname, '../unified-server/files/path-tool.mjs')],
    files: { digest: { inputs: ['path'] }, copy: { inputs: ['from'], outputs: ['to'] } },
  });
  const outer = await startGateway({ url: inner.url, headers: { Authorization: `Bearer ${await inner.token()}` } });
  const token = await outer.token();
  const args = [BIN, 'connect', outer.url, '--allow', home];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: { CUTOVER_TOKEN: token } });
  const client = withCall(new Client({ name: 'bench', version: '1' }));
  await client.connect(transport);
  onCleanup(() => client.close());

  async function call(name: string, given: Record<string, string>): Promise<{ sha256?: string }> {
    const result = await client.callTool({ name, arguments: given }, undefined, { timeout: CALL_TIMEOUT_MS });
    const [{ text }] = result.content as [{ text: string }];
    if (result.isError) throw new Error(text);
    return JSON.parse(text);
  }

  const processes = Object.entries({ connect: transport.pid, 'outer gateway': outer.pid, 'inner gateway': inner.pid });
  await call('copy', { from: 'small.bin', to: 'small-back.bin' });
  const before = processes.map(([, pid]) => megabytesOf(pid, 'VmHWM'));
  const digests = {
    sent: await digestOfFile(join(home, 'large.bin')),
    'seen by the tool': (await call('digest', { path: 'large.bin' })).sha256,
    'come back': await call('copy', { from: 'large.bin', to: 'back.bin' }).then(() =>
      digestOfFile(join(home, 'back.bin')),
    ),
  };
  const peaks = processes.map(([name, pid], index) => ({
    name,
    small: before[index],
    large: megabytesOf(pid, 'VmHWM'),
  }));

  const headers = { authorization: `Bearer ${token}` };
  const uploaded = await fetch(`${outer.url}/files?name=mine.txt`, { method: 'POST', headers, body: 'mine' });
  const path = ((await uploaded.json()) as { file: { uri: string } }).file.uri;
  const owner = await (await connectClient(outer.url, token)).call('digest', { path });
  const other = await (await connectClient(outer.url, await outer.token())).call('digest', { path });

  console.log(`${MEGABYTES} MB, Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
  for (const [where, digest] of Object.entries(digests)) console.log(`${digest}  ${where}`);
  for (const { name, small, large } of peaks)
    console.log(`${name}: peak ${small} MB after 1 MB, ${large} MB at the end`);
  console.log(`The owner's token: ${owner.text}\nAnother token: ${other.text}`);
  const holds =
    new Set(Object.values(digests)).size === 1 &&
    peaks.every(({ small = 0, large }) => large - small < MAX_GROWTH_MB) &&
    !owner.isError &&
    other.json.code === 'not_found';
  console.log(holds ? 'It holds.' : 'It does not hold.');
  process.exitCode = holds ? 0 : 1;
} finally {
  await cleanUp();
}
