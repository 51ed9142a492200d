import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { onCleanup } from '../../testing/cleanup.ts';
import { BIN, connectClient } from '../../testing/cutover.ts';
import { natsBinary } from '../../testing/nats.ts';

const listens = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(!!socket.destroy())).on('error', () => resolve(false));
  });

test('the demo tells its story on NATS, stays up for a client, and leaves nothing after Ctrl-C', {
  timeout: 180_000,
}, async () => {
  const child = spawn(process.execPath, [BIN, 'demo'], { env: { PATH: dirname(natsBinary()) } });
  const exited = once(child, 'exit');
  onCleanup(() => child.kill('SIGKILL'));
  let output = '';
  await new Promise((resolve) => {
    child.stderr.on('data', (text) => (output += text));
    child.stdout.on('data', (text) => (output += text).includes('Ctrl-C') && resolve(undefined));
    exited.then(resolve);
  });

  expect(output).toMatch(/the diff is empty/);
  expect(output).toMatch(/4 mismatch[\s\S]*OFFSET/);
  expect(output).toMatch(/Isolation: holds\. 6 of 6/);
  expect(output).toMatch(/Replaying its log now gives 310 match, 4 waived\./);
  expect(output).toMatch(/swapped, is caught in 1 call: (shop|outlet)\/prod got the answer of (shop|outlet)\/prod/);
  expect(output).toMatch(/shop-db passed the gate/);
  expect(output).toMatch(/outlet-db is blocked.*\n {2}parity: 3 mismatches are open/);
  expect(output).toMatch(/billing-db is blocked.*\n {2}quiet: `support-bot/);
  expect(output.split('\n').length).toBeLessThan(45);

  const { url, headers } = JSON.parse(output.match(/\{"mcpServers".*/)![0]).mcpServers.cutover;
  const client = await connectClient(url, headers.Authorization.replace('Bearer ', ''));
  expect((await client.call('list_tables', { product: 'billing' })).json.rows.length).toBeGreaterThan(0);

  const [, address, token] = output.match(/Review it at (\S+), with this operator token:\n {2}(\S+)/)!;
  const session = await fetch(`${address}/api/session`, { headers: { authorization: `Bearer ${token}` } });
  expect((await session.json()).shims).toContainEqual(expect.objectContaining({ name: 'shop-db', retired: true }));
  expect(await (await fetch(address!)).text()).toContain('<title>Cutover</title>');

  const natsPort = Number(output.match(/NATS JetStream at nats:\/\/127\.0\.0\.1:(\d+)/)![1]);
  expect(await listens(natsPort)).toBe(true);
  child.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
  expect([await listens(natsPort), existsSync(output.match(/--config (\S+)\. /)![1])]).toEqual([false, false]);
});
