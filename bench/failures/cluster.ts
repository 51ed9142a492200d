import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { startLegacyServer } from '../../cli/demo/legacy-server.ts';
import { onCleanup } from '../../testing/cleanup.ts';
import { spawnCommand, workspace } from '../../testing/cutover.ts';
import { OLD_TOKEN } from '../../testing/legacy.ts';
import { post, startLoad } from '../../testing/load.ts';
import { startNatsCluster } from '../../testing/nats-cluster.ts';
import { until } from '../../testing/until.ts';
import { audit, exported, machine, noneFailed, type Scenario, secondsToDrain, startShop } from './stage.ts';

/** While two replicas serve and two workers replay, the log's leader is killed, and then a worker. */
export const cluster: Scenario = async (quick) => {
  const replayed = quick ? 200 : 10_000;
  const [{ postgres, products }, nats] = await Promise.all([startShop(), startNatsCluster()]);
  const old = await startLegacyServer({ name: 'old', token: OLD_TOKEN, databaseUrl: postgres.url, schema: 'public' });
  onCleanup(old.stop);
  const entry = { url: old.url, headers: { authorization: `Bearer ${OLD_TOKEN}` }, token: OLD_TOKEN, product: 'shop' };
  const config = { products, legacy: { old: entry }, nats: { url: nats.url, replicas: 3 } };
  const [one, other] = [await machine(config), workspace(config)];
  const urls = [(await one.spawnServer()).url, (await other.spawnServer()).url];

  for (let n = 0; n < replayed; n++)
    await post(`${urls[n % 2]}/legacy/old/mcp`, OLD_TOKEN, 'query', {
      sql: `select ${n} as n, name from items where id = ${n % 1000}`,
    });
  await secondsToDrain(...urls);
  const workers = [one, other].map(({ dir }) => spawnCommand(dir, ['parity', 'worker', 'old']));
  await until('the workers wait', () => workers.every(({ stderr }) => stderr().includes('Waiting for calls')));

  const tail = spawnCommand(other.dir, ['log', 'tail']);
  await once(tail.child.stdout, 'data');
  const leader = await nats.leaderOf('CUTOVER');

  const pace = quick ? ['--rate', '20'] : [];
  const replay = spawnCommand(one.dir, ['parity', 'replay', 'old', '--workers', '--json', ...pace]);
  const report = text(replay.child.stdout);
  let verdictsSeen = 0;
  tail.child.stdout.on('data', (lines) => (verdictsSeen += String(lines).split('"type":"verdict"').length - 1));
  const progress = (share: number) =>
    until('the replay gets on', () => verdictsSeen >= replayed * share || replay.child.exitCode !== null, 600_000);

  // The replay has read how far the log goes, so it leaves these calls out.
  await progress(0.1);
  const load = startLoad(() => urls, one.bearer, quick ? 100 : 1000);
  await progress(0.25);
  await leader.stop();
  workers[0]?.child.kill('SIGKILL');
  const wasRunning = replay.child.exitCode === null;
  if ((await replay.exited)[0] !== 0) throw new Error(`The replay failed: ${replay.stderr()}`);

  const isAdmitted = async (token: string) => (await post(`${urls[1]}/mcp`, token, 'whoami', {}))[0] === 200;
  const leaving = await one.token('--name', 'leaving');
  await until('the other replica knows the token', () => isAdmitted(leaving));
  const asked = performance.now();
  const revoked = one.succeed('token', 'revoke', 'leaving');
  await until('the other replica refuses the token', async () => !(await isAdmitted(leaving)));
  const revocationMs = Math.round(performance.now() - asked);
  await revoked;

  const seen = await load.stop();
  await secondsToDrain(...urls);
  const { counts, holds } = await audit(other.dir, seen);
  const verdicts: string[] = [];
  for await (const event of exported(other.dir)) if (event.type === 'verdict') verdicts.push(event.call);
  const matches = JSON.parse(await report).counts.match;
  const exact = [matches, verdicts.length, new Set(verdicts).size].every((count) => count === replayed);
  return {
    counts: {
      ...counts,
      replayed,
      matches,
      wasRunning,
      verdicts: verdicts.length,
      distinct: new Set(verdicts).size,
      revocationMs,
    },
    holds: holds && noneFailed(seen) && wasRunning && exact && (quick || revocationMs < 1000),
  };
};
