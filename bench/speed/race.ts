import { cpuSecondsOf, megabytesOf } from '../../testing/process-stats.ts';
import { secondsToDrain } from '../failures/stage.ts';
import { type Contender, contenders } from './contenders.ts';
import { overHttp, overStdio } from './running.ts';
import { oneAtATime, type Probes, percentile, type Timing, underLoad } from './timing.ts';
import type { Workload } from './workloads.ts';

/** In parts, because callers who hang up make a JIT compiler start again. It is still at work after six seconds. */
const WARM_SECONDS = [1, 1, 2, 3, 3];
/** Between two bursts to NATS, a server does nothing for this long. */
const SHIPPING_PAUSE_SECONDS = 0.1;
/** Toolbox may fail a call on a connection whose last caller hung up, as wrk's do at the end of each turn. */
const EXCUSED_IN_A_PEER = 0.05;
/** Many short ones, since a shared machine's speed changes within seconds. One round's ratio is often off by a fifth. */
const ROUNDS = { first: 7, whereClose: 25 };
/** A ratio within this factor of what it must reach, on either side, could be on the wrong side by chance. */
const CLOSE = 1.3;
/** A peer that the fastest outruns by this factor sits out the further rounds. */
const OUTRUN = 2;
const ROUND_SECONDS = 1;

export const RACE_HEAD = `| Workload | Server | Calls a second | Against the fastest peer | p50, ms | p99, ms | CPU a call, µs | Memory, MB | Rounds |
|---|---|--:|--:|--:|--:|--:|--:|--:|`;

interface Entrant {
  contender: Contender;
  pid: unknown;
  rounds: (Timing & { rate: number; cpu: number; score: number })[];
  time(seconds: number): Promise<Timing>;
  stop(): Promise<void>;
}

async function enter(contender: Contender, workload: Workload, database: string | undefined): Promise<Entrant> {
  const probes = ((n) => workload.probe(contender, n)) as Probes;
  if (workload.alone === 'stdio') {
    const { ask, ...server } = await overStdio(await contender.launch(database));
    return { contender, ...server, rounds: [], time: (seconds) => oneAtATime(ask, probes, seconds) };
  }
  const { door, ...server } = await overHttp(contender, database);
  const excused = contender.ours ? 0 : EXCUSED_IN_A_PEER;
  let lastRate: number | undefined;
  async function time(seconds: number): Promise<Timing> {
    const timing = await underLoad(door, probes, workload.alone ? 1 : 16, seconds, { lastRate, excused });
    lastRate = timing.calls / timing.seconds;
    // Events that still wait for NATS are work that the run has put off.
    const draining = contender.ours ? await secondsToDrain(new URL(door.url).origin) : 0;
    return { ...timing, seconds: timing.seconds + Math.max(0, draining - SHIPPING_PAUSE_SECONDS) };
  }
  return { contender, ...server, rounds: [], time };
}

async function runRounds(entrants: readonly Entrant[], count: number, { alone }: Workload): Promise<void> {
  for (let round = 0; round < count; round++) {
    for (const { pid, time, rounds } of entrants) {
      const before = cpuSecondsOf(pid);
      const timing = await time(ROUND_SECONDS);
      const cpu = (cpuSecondsOf(pid) - before) / (timing.calls + (timing.untimedCalls ?? 0));
      const rate = timing.calls / timing.seconds;
      rounds.push({ ...timing, rate, cpu, score: alone ? 1 / timing.p50 : rate });
    }
  }
}

/** Against the fastest peer of the same round, since the machine's own speed drifts from one to the next. */
function ratioOf({ rounds }: Entrant, entrants: readonly Entrant[]): number {
  const peers = entrants.filter(({ contender }) => !contender.ours);
  if (!peers.some((peer) => peer.rounds.length >= rounds.length)) throw new Error('A round had no peer.');
  const best = (round: number): number => Math.max(...peers.map((peer) => peer.rounds[round]?.score ?? 0));
  return median(rounds.map(({ score }, round) => score / best(round)));
}

/** Runs each contender in turn, several times over. Prints each one's medians, and says whether ours are enough. */
export async function race(workload: Workload, database: string | undefined): Promise<boolean> {
  const entrants: Entrant[] = [];
  for (const contender of contenders.filter((one) => workload.probe(one, 0))) {
    const entrant = await enter(contender, workload, database);
    for (const seconds of WARM_SECONDS) await entrant.time(seconds);
    entrants.push(entrant);
  }
  await runRounds(entrants, ROUNDS.first, workload);
  const margins = entrants
    .filter(({ contender }) => contender.ours)
    .map((entrant) => ratioOf(entrant, entrants) / workload.mustReach);
  if (margins.some((margin) => margin > 1 / CLOSE && margin < CLOSE)) {
    const left = entrants.filter((entrant) => entrant.contender.ours || ratioOf(entrant, entrants) > 1 / OUTRUN);
    await runRounds(left, ROUNDS.whereClose - ROUNDS.first, workload);
  }

  let isEnough = true;
  for (const [index, entrant] of entrants.entries()) {
    const { contender, rounds, pid } = entrant;
    const ratio = ratioOf(entrant, entrants);
    const isShort = contender.ours && ratio < workload.mustReach;
    if (isShort) isEnough = false;
    const middle = (figure: 'rate' | 'p50' | 'p99' | 'cpu'): number => median(rounds.map((round) => round[figure]));
    const cells = [
      index === 0 ? workload.title : '',
      contender.name,
      Math.round(middle('rate')).toLocaleString('en'),
      contender.ours
        ? `${(Math.floor(ratio * 100) / 100).toFixed(2)}×${isShort ? `, SHORT of ${workload.mustReach}×` : ''}`
        : '',
      middle('p50').toFixed(2),
      middle('p99').toFixed(2),
      Math.round(middle('cpu') * 1e6),
      megabytesOf(pid, 'VmHWM'),
      rounds.length,
    ];
    console.log(`| ${cells.join(' | ')} |`);
  }
  for (const { stop } of entrants) await stop();
  return isEnough;
}

function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}
