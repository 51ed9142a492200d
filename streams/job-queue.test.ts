import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ExactNumber } from '../core/json.ts';
import { onCleanup } from '../testing/cleanup.ts';
import { startNats } from '../testing/nats.ts';
import { startNatsCluster } from '../testing/nats-cluster.ts';
import { JobDispatcher } from './job-dispatcher.ts';
import { BEAT_MS, LEASE_MS } from './job-queue.ts';
import { JobWorker } from './job-worker.ts';
import { natsSchema } from './nats-config.ts';
import { NatsLink } from './nats-link.ts';

const nats = await startNats();
const logger = { info() {}, warn() {}, error() {} };

/** A dispatcher, and two workers that do `work`. */
async function crew(shim: string, work: (job: any) => Promise<unknown>, settings: object = { url: nats.url }) {
  const config = natsSchema.parse(settings);
  const stamp = { shim, build: 'build', configuration: 'configuration' };
  for (const _ of ['one', 'other']) {
    const worker = new JobWorker(config, { stamp: () => stamp, work, concurrency: 2, logger, onReady() {} });
    const running: Promise<number> = worker.run(new Promise((stop) => onCleanup(() => (stop(0), running))));
  }
  const dispatcher = await JobDispatcher.open(config, stamp, logger);
  onCleanup(() => dispatcher.close());
  return (job: unknown) => dispatcher.run(job, new AbortController().signal);
}

test.concurrent('an exact number keeps its digits both ways', async () => {
  const run = await crew('exact', async (job) => [job, String(job)]);
  const exact = new ExactNumber('9007199254740993');
  expect(await run(exact)).toStrictEqual([exact, exact.text]);
});

test.concurrent('a job or a result that no message holds is handed back', async () => {
  const run = await crew('large', async (job) => 'x'.repeat(Number(job)));
  expect(await Promise.all([run('0'.repeat(2 ** 20)), run(2 ** 20), run(2)])).toEqual([undefined, undefined, 'xx']);
});

test.concurrent('a job that outlasts its lease stays with its worker', async () => {
  let runs = 0;
  const run = await crew('long', () => sleep(LEASE_MS + 2 * BEAT_MS, ++runs));
  expect(await run('slow')).toBe(1);
  expect(runs).toBe(1);
});

test.concurrent('a queue that NATS has lost is made again, also while someone subscribes to its subjects', async () => {
  const config = natsSchema.parse({ url: (await startNats()).url });
  const link = await NatsLink.open(config);
  onCleanup(() => link.close());
  link.connection.subscribe('>', { callback() {} });
  const run = await crew('lost', async (job) => job, config);
  await run('before');
  await link.manager.streams.delete('CUTOVER_JOBS');
  expect(await run('after')).toBe('after');
});

test.concurrent("every job has its result when a cluster loses the queue's leader", async () => {
  const cluster = await startNatsCluster();
  const run = await crew('cluster', (job) => sleep(20, job), { url: cluster.url, replicas: 3 });
  await run('first');
  const leader = await cluster.leaderOf('CUTOVER_JOBS');
  const jobs = Array.from({ length: 60 }, (_, index) => index);
  const results = jobs.map(run);
  await results[10];
  await leader.stop();
  expect(await Promise.all(results)).toEqual(jobs);
});
