import { expect, test } from 'vitest';
import { isInCanary } from '../legacy-shims/canary.ts';
import { connectClient, product } from '../testing/cutover.ts';
import { createDatabase } from '../testing/postgres.ts';
import { OLD_TOKEN, serverPostgresEntry, serveShim } from '../testing/shims.ts';
import { localPrincipal } from '../unified-server/access/principal.ts';

const database = await createDatabase('create schema app');
const open = () => serveShim(serverPostgresEntry(database.url), product(database.url));

test('a percentage takes about that share of callers, and a larger one keeps them all', () => {
  const callers = Array.from({ length: 2000 }, (_, n) => ({ principal: localPrincipal(''), client: `client-${n}` }));
  let before: unknown[] = [];
  for (const percent of [0, 1, 10, 50, 100]) {
    const chosen = callers.filter((caller) => isInCanary('old', { percent, callers: [] }, caller));
    expect(Math.abs(chosen.length / 20 - percent)).toBeLessThanOrEqual(percent % 100 === 0 ? 0 : 3);
    expect(before.every((caller) => chosen.includes(caller as never))).toBe(true);
    before = chosen;
  }
});

test('a canary moves callers by client name, token name or address, and shadows the rest', async () => {
  const { url, route, token, events, verdicts } = await open();
  const clients = [
    await connectClient(url, OLD_TOKEN, 'reports'),
    await connectClient(url, OLD_TOKEN, 'chat'),
    await connectClient(url, await token('--name', 'ci', '--grant', 'shop/prod', '--endpoint', 'legacy/old')),
  ];
  const sides = async (...flags: string[]) => {
    await route('canary', ...flags);
    for (const client of clients) await client.call('query', { sql: 'select 1' });
    return (await events('call')).slice(-3).map(({ side }) => side);
  };
  expect(await sides('--caller', 'reports', '--caller', 'ci')).toEqual(['unified', 'legacy', 'unified']);
  expect(await verdicts(1)).toMatchObject([{ verdict: 'match' }]);
  expect(await sides('--caller', '127.0.0.1')).toEqual(['unified', 'unified', 'unified']);
  expect(await sides('--percent', '0')).toEqual(['legacy', 'legacy', 'legacy']);
  expect(await sides('--percent', '50')).toEqual(await sides('--percent', '50'));
  expect(await events('mode')).toMatchObject([
    { from: 'legacy', to: 'canary', canary: { percent: 0, callers: ['ci', 'reports'] }, forced: { reason: 'a test' } },
    { from: 'canary', canary: { callers: ['127.0.0.1'] } },
    { canary: { percent: 0, callers: [] } },
    { canary: { percent: 50 } },
  ]);
});

test('flags that make no sense move nothing', async () => {
  const { cli, events } = await open();
  const lines = ['canary --percent 101', 'canary --percent x', 'shadow --caller a', 'unified --force'];
  for (const line of lines) {
    expect(await cli('route', 'old', ...line.split(' '))).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/--(percent|reason)/),
    });
  }
  expect(await events('mode')).toEqual([]);
});
