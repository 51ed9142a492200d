import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { BIN, connectClient, workspace } from '../../testing/cutover.ts';
import { freePort } from '../../testing/server-process.ts';

const SECRET = 'a-configured-secret';

test("all that `serve` writes to stderr is JSON lines: a child's stderr, a warning of Node and a crash", async () => {
  const place = workspace({
    servers: { noisy: { command: process.execPath, args: ['-e', 'console.error("one\\ntwo")'] } },
    products: { shop: { instances: { prod: { url: `postgres://reader:${SECRET}@127.0.0.1:1/shop` } } } },
    namespaces: { all: { servers: ['noisy'] } },
    endpoints: { work: { namespaces: ['all'] } },
  });
  const token = await place.token('--endpoint', 'work');
  const faults = `process.on('SIGUSR2', () => {
    process.emitWarning('Careful');
    setImmediate(() => Promise.reject(new Error('Broken by ${SECRET}')));
  })`;
  const preload = `--import=data:text/javascript,${encodeURIComponent(faults)}`;
  const child = spawn(process.execPath, [preload, BIN, 'serve'], { cwd: place.dir });
  const closed = once(child, 'close');
  onCleanup(() => (child.kill('SIGKILL'), closed));
  let written = '';
  child.stderr.on('data', (text) => (written += text));
  await expect.poll(() => written).toContain('\n');
  await (await connectClient(`${JSON.parse(written).url}/mcp/work`, token)).listTools();
  child.kill('SIGUSR2');

  expect(await closed).toEqual([1, null]);
  const lines = written.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { level: 'info' },
    { level: 'warn', server: 'noisy', msg: expect.stringContaining('one\ntwo') },
    { level: 'warn', msg: 'Careful' },
    { level: 'error', msg: 'The process crashed: Broken by [redacted]', err: { stack: expect.any(String) } },
  ]);
});

test('`logLevel` leaves out what is below it', async () => {
  const nats = { url: `nats://127.0.0.1:${await freePort()}` };
  const stderrAt = async (logLevel: string) => (await workspace({ nats, logLevel }).cli('token', 'list')).stderr;
  expect(await stderrAt('warn')).toContain('"level":"warn"');
  expect(await stderrAt('error')).toBe('');
});
