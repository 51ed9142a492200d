import { cpuSecondsOf, megabytesOf } from '../../testing/process-stats.ts';
import { secondsToDrain } from '../failures/stage.ts';
import { type Contender, contenders } from './contenders.ts';
import { overHttp, overStdio } from './running.ts';
import { oneAtATime, type Probes, type Timing, underLoad } from './timing.ts';
import type { Workload } from './workloads.ts';

/** Twice, because the first callers who hang up make a JIT compiler start again. */
const WARM_SECONDS = [1, 5];
/** Between two bursts to NATS, a server does nothing for this long. */
const SHIPPING_PAUSE_SECONDS = 0.1;
const ROUNDS = 3;
const ROUND_SECONDS = 2;

export const RACE_HEAD = `| Workload | Server | Calls a second | Against the fastest peer | p50, ms | p99, ms | CPU a call, µs | Memory, MB |
|---|---|--:|--:|--:|--:|--:|--:|`;

interface Entrant {
  contender: Contender;
  pid: unknown;
  time(seconds: number): Promise<Timing>;
  stop(): Promise<void>;
}

async function enter(contender: Contender, workload: Workload, database: string | undefined): Promise<Entrant> {
  const probes = ((n) => workload.probe(contender, n)) as Probes;
  if (workload.alone === 'stdio') {
    const { ask, ...server } = await overStdio(await contender.launch(database));
    return { contender, ...server, time: (seconds) => oneAtATime(ask, probes, seconds) };
  }
  const { door, ...server } = await overHttp(contender, database);
  let lastRate: number | undefined;
  async function time(seconds: number): Promise<Timing> {
    const timing = await underLoad(door, probes, workload.alone ? 1 : 16, seconds, lastRate);
    lastRate = timing.calls / timing.seconds;
    // Events that still wait for NATS are work that the run has put off.
    const draining = contender.ours ? await secondsToDrain(new URL(door.url).origin) : 0;
    return { ...timing, seconds: timing.seconds + Math.max(0, draining - SHIPPING_PAUSE_SECONDS) };
  }
  return { contender, ...server, time };
}

/** Runs each contender in turn, several times over. Prints each one's middle round, and says whether ours are enough. */
export async function race(workload: Workload, database: string | undefined): Promise<boolean> {
  const entrants: (Entrant & { rounds: (Timing & { rate: number; cpu: number })[] })[] = [];
  for (const contender of contenders.filter((one) => workload.probe(one, 0))) {
    const entrant = await enter(contender, workload, database);
    for (const seconds of WARM_SECONDS) await entrant.time(seconds);
    entrants.push({ ...entrant, rounds: [] });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { pid, time, rounds } of entrants) {
      const before = cpuSecondsOf(pid);
      const timing = await time(ROUND_SECONDS);
      rounds.push({ ...timing, rate: timing.calls / timing.seconds, cpu: (cpuSecondsOf(pid) - before) / timing.calls });
    }
  }

  const scoreOf = ({ rate, p50 }: { rate: number; p50: number }): number => (workload.alone ? 1 / p50 : rate);
  const results = entrants.flatMap(({ contender, pid, rounds }) =>
    rounds
      .sort((one, other) => scoreOf(one) - scoreOf(other))
      .slice(ROUNDS >> 1, (ROUNDS >> 1) + 1)
      .map((middle) => ({ ...middle, ...contender, megabytes: megabytesOf(pid, 'VmHWM') })),
  );
  for (const { stop } of entrants) await stop();
  const best = Math.max(...results.filter(({ ours }) => !ours).map(scoreOf));
  const isShort = (result: (typeof results)[number]): boolean =>
    !!result.ours && scoreOf(result) / best < workload.mustReach;
  for (const [index, result] of results.entries()) {
    const { name, rate, p50, p99, cpu, megabytes, ours } = result;
    const ratio = `${(scoreOf(result) / best).toFixed(2)}×${isShort(result) ? `, SHORT of ${workload.mustReach}×` : ''}`;
    const figures = [Math.round(rate).toLocaleString('en'), ours ? ratio : '', p50.toFixed(2), p99.toFixed(2)];
    console.log(
      `| ${[index === 0 ? workload.title : '', name, ...figures, Math.round(cpu * 1e6), megabytes].join(' | ')} |`,
    );
  }
  return !results.some(isShort);
}
