import { expect, test } from 'vitest';
import { connectClient } from '../../testing/cutover.ts';
import { gateway } from '../../testing/gateway.ts';
import { fixture } from '../../testing/passthrough.ts';

const WATCHED = 'test://watched-resource';

test('an endpoint that an edit removes finishes its calls, and lets go of its sessions', async () => {
  const servers = { f: await fixture('2025 stdio') };
  const work = { namespaces: ['all'] };
  const { server, token, connect, configure } = await gateway({ servers, endpoints: { work, old: work } });
  const [staying, leaving] = [
    await connect(),
    await connectClient(`${server.url}/mcp/old`, await token('--endpoint', 'old')),
  ];
  const subscribed = async () => (await staying.call('f__state')).json.subscribed;
  await leaving.subscribeResource({ uri: WATCHED });
  expect(await subscribed()).toEqual([WATCHED]);

  const slow = leaving.call('f__test_tool_with_progress', { steps: 70 });
  await expect.poll(async () => (await staying.call('f__state')).json.running).toBe(2);
  configure({ servers, endpoints: { work } });
  expect((await slow).text).toBe('Done.');
  await expect.poll(subscribed, { timeout: 4000 }).toEqual([]);
});
