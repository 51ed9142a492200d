import { counted } from '../../core/words.ts';
import type { Tried } from '../../parity/bench.ts';
import type { Job } from '../../parity/replay/shared-bench.ts';
import { REPLAY_CONCURRENCY, stoppingAtOutage } from '../../parity/replay.ts';
import { JobWorker } from '../../streams/job-worker.ts';
import { harnessContext } from '../../unified-server/mcp/tool-source.ts';
import { openCatalogue } from '../catalogue.ts';
import { type Invocation, type Report, untilAborted } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { workerOptions } from '../replay/options.ts';
import { withoutSecrets } from '../replay/report.ts';
import { natsForWorkers } from '../replay/workers.ts';
import { openRuntime } from '../runtime.ts';
import { followedWaivers, openBench, openPairing, stampOf } from '../shims.ts';

export async function workerCommand(invocation: Invocation): Promise<Report> {
  const { signal } = invocation;
  const name = invocation.args[0] as string;
  const { concurrency = REPLAY_CONCURRENCY } = parseOptions(workerOptions, invocation.options);
  const runtime = await openRuntime(invocation);
  const { config, logger, secrets } = runtime;
  const nats = natsForWorkers(config);
  const pairing = openPairing(runtime, name, openCatalogue(runtime));
  const waivers = followedWaivers(runtime, name);

  return withoutSecrets(secrets, async () => {
    // A worker that cannot reach legacy would stop every replay that it joins.
    await pairing.legacy.listTools(harnessContext(signal));
    const bench = openBench(runtime, name, stoppingAtOutage(await pairing.sides()), waivers);
    const worker = new JobWorker<Job, Tried>(nats, {
      stamp: () => stampOf(config, name, waivers()),
      work: ({ subject, source }, own) => withoutSecrets(secrets, () => bench.compare(subject, source, own)),
      concurrency,
      logger,
      onReady: () => logger.info({ shim: name, concurrency }, `Waiting for calls of ${name}`),
    });
    const compared = await worker.run(untilAborted(signal));
    return { json: { compared }, text: `${name}: compared ${counted(compared, 'call')}` };
  });
}
