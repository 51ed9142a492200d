import { expect, test } from 'vitest';
import { connectClient } from '../../testing/cutover.ts';
import { gateway, scripted, toolNames } from '../../testing/gateway.ts';

test("a revoked token's name, with all that it owns, is never given out again", async () => {
  const { token, succeed, cli, url } = await gateway({ servers: { s: scripted() } });
  const client = await connectClient(url, await token('--name', 'ann'));
  await succeed('token', 'revoke', 'ann');
  const { status, stdout, stderr } = await cli('token', 'create', '--name', 'ann', '--endpoint', 'work');
  expect([status === 0, stdout]).toEqual([false, '']);
  expect(stderr).toContain('was revoked');
  await expect(toolNames(client)).rejects.toThrow();
});

test("an expired token's name is not given out by accident", async () => {
  const { token, cli } = await gateway({});
  await token('--name', 'ann', '--expires', '1s');
  await expect.poll(async () => (await cli('token', 'list')).stdout, { timeout: 5000 }).toContain('expired');
  await expect(token('--name', 'ann')).rejects.toThrow('has expired');
});

test('a replacement keeps the name and what it owns, and ends the old token, revoked or not', async () => {
  const { token, succeed, url } = await gateway({ servers: { s: scripted({}, { perCaller: true }) } });
  const replace = () => token('--name', 'ann', '--replace');
  const old = await connectClient(url, await token('--name', 'ann'));
  const { pid } = (await old.call('s__echo')).json;
  const renewed = await connectClient(url, await replace());
  expect((await renewed.call('s__echo')).json.pid).toBe(pid);
  await expect(toolNames(old)).rejects.toThrow();
  await succeed('token', 'revoke', 'ann');
  expect(await toolNames(await connectClient(url, await replace()))).toContain('s__echo');
  await expect(toolNames(renewed)).rejects.toThrow();
});
