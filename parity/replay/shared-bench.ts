import pLimit from 'p-limit';
import type { BodyOf } from '../../streams/events.ts';
import type { Bench, Tried } from '../bench.ts';
import { type Pace, REPLAY_CONCURRENCY, type Trying } from '../replay.ts';
import type { Subject } from '../trial.ts';

const WINDOW = 64;

/** A call for a worker to compare. */
export interface Job {
  subject: Pick<Subject, 'call' | 'answered'>;
  source: BodyOf<'verdict'>['source'];
}

export interface Workers {
  /** Nothing where the call cannot be handed over. */
  run(job: Job, signal: AbortSignal): Promise<Tried | undefined>;
}

/** Workers compare, and only `bench` records, so a call has one verdict however often it was run. */
export function sharedBench(bench: Bench, workers: Workers): Trying {
  const here = pLimit(REPLAY_CONCURRENCY);
  return {
    sides: bench.sides,
    async try({ call, answered }, source, signal) {
      const subject = { call, answered };
      const tried =
        (await workers.run({ subject, source }, signal)) ?? (await here(() => bench.compare(subject, source, signal)));
      await bench.record(tried);
      return tried;
    },
  };
}

/** Calls that waited for a worker all begin when one comes, so under a rate only about a second's worth may wait. */
export function sharedPace({ concurrency, rate }: Pace): Pace {
  const window = Math.min(WINDOW, Math.max(REPLAY_CONCURRENCY, Math.ceil(rate ?? WINDOW)));
  return { window: concurrency ?? window, rate };
}
