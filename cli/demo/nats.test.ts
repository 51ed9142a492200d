import { expect, test } from 'vitest';
import { workspace } from '../../testing/cutover.ts';
import { startNats } from '../../testing/nats.ts';
import { chooseLog } from './nats.ts';

test("a second demo on the same NATS finds nothing of the first one's", async () => {
  const { url } = await startNats();
  for (const _ of ['first', 'second']) {
    const { nats } = await chooseLog({ environment: { NATS_URL: url } } as any, '');
    const { cli, succeed, events } = workspace({ nats });
    expect((await cli('token', 'list', '--json')).json()).toEqual([]);
    await succeed('token', 'create', '--name', 'operator');
    expect(await events('token')).toHaveLength(1);
  }
});
