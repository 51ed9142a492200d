import { randomInt } from 'node:crypto';
import * as fc from 'fast-check';
import pLimit from 'p-limit';
import { z } from 'zod';
import { CutoverError, cancelled } from '../../core/errors.ts';
import { Calls } from './calls.ts';
import { judge, unreachable } from './judge.ts';
import { replyOf } from './reply.ts';
import { type Failure, type IsolationReport, shown, Tally } from './report.ts';
import { type Sequence, type Sequences, sequencesOf } from './sequences.ts';
import { Sessions } from './sessions.ts';
import { nameOf, type Session, type Subject, type Target } from './subject.ts';
import { type Survey, survey } from './survey.ts';

const DEFAULT_RUNS = 10;
const SURVEYS_AT_ONCE = 8;
/** A race that shows only now and then could be shrunk for ever. */
const MAX_SHRINK_TRIES = 200;

const whoami = z.object({ server: z.object({ build: z.string(), targets: z.record(z.string(), z.string()) }) });

export interface IsolationOptions {
  /** Gives the same sequences again. The default is random. */
  seed?: number;
  /** Random sequences, on top of the fixed ones that cover every pair. */
  runs?: number;
  signal?: AbortSignal;
  onProgress?(sequencesDone: number, sequencesInAll: number): void;
}

/** Checks, against direct connections, that no call to one target is answered by another. Writes to no database. */
export async function checkIsolation(subject: Subject, options: IsolationOptions = {}): Promise<IsolationReport> {
  const { seed = randomInt(2 ** 31), runs = DEFAULT_RUNS, signal = new AbortController().signal, onProgress } = options;
  const { targets, argumentNames } = subject;
  if (targets.length === 0) {
    throw new CutoverError('not_found', 'There is no product to check.', 'Add one under `products`.');
  }
  const sessions = new Sessions(subject, signal);
  const tally = new Tally();
  try {
    const session = await sessions.of();
    const calls = new Calls(await session.listTools({ signal }), argumentNames);
    const server = await describeServer(session, signal);
    const names = [...new Set([...targets.map(nameOf), ...Object.keys(server.targets)])];
    for (const name of names) {
      const configured = targets.some((target) => nameOf(target) === name);
      if (!configured) tally.doubt(name, { reason: 'the server has it, and this configuration does not' });
      if (!(name in server.targets)) tally.doubt(name, { reason: 'the server does not have it', lost: true });
    }
    const surveys = await surveyAll(targets, tally, signal);

    const failure = await search(sequencesOf(calls, targets, surveys), { seed, runs, signal, onProgress }, (sequence) =>
      play(sequence, sessions, surveys, tally),
    );
    return { ...server, seed, runs, calls: sessions.calls, ...tally.conclude(names, surveys, failure), failure };
  } finally {
    await sessions.close();
  }
}

async function describeServer(session: Session, signal: AbortSignal): Promise<z.infer<typeof whoami>['server']> {
  const reply = replyOf(await session.callTool({ tool: 'whoami', arguments: {} }, { signal }));
  const server = whoami.safeParse(reply.json).data?.server;
  if (server) return server;
  const message = `The server's \`whoami\` did not give its build and targets (${reply.code ?? 'another answer'}).`;
  throw new CutoverError('upstream_error', message, "Check that the URL is a Cutover server's /mcp.");
}

async function surveyAll(targets: readonly Target[], tally: Tally, signal: AbortSignal): Promise<Survey[]> {
  const found = await pLimit(SURVEYS_AT_ONCE).map(targets, (target) => {
    if (signal.aborted) throw cancelled();
    return survey(target).catch((thrown) => tally.doubt(nameOf(target), unreachable(thrown)));
  });
  return found.filter((one) => one !== undefined);
}

/** Runs the fixed sequences and then random ones, and shrinks the first that fails. */
async function search(
  { fixed, random }: Sequences,
  { seed, runs, signal, onProgress }: IsolationOptions & { runs: number; signal: AbortSignal },
  attempt: (sequence: Sequence) => Promise<Failure | undefined>,
): Promise<Failure | undefined> {
  const numRuns = fixed.length + runs;
  let smallest: Failure | undefined;
  let [done, shrinkTries] = [0, 0];
  const property = fc.property(random, async (sequence) => {
    if (signal.aborted || (smallest && ++shrinkTries > MAX_SHRINK_TRIES)) return true;
    const failure = await attempt(sequence.filter((step) => step.length > 0));
    smallest = failure ?? smallest;
    if (!smallest) onProgress?.(++done, numRuns);
    return failure === undefined;
  });
  function onAllRunsComplete(details: fc.RunDetails<[Sequence]>): void {
    if (signal.aborted) throw cancelled();
    if (details.failed && !smallest) throw details.errorInstance;
  }
  await fc.assert(property, {
    seed,
    numRuns,
    examples: fixed.map((sequence): [Sequence] => [sequence]),
    // The default would throw at a sequence that fails, which here is the result.
    noDefaultPlugins: true,
    plugins: [() => ({ onAllRunsComplete })],
  });
  return smallest;
}

async function play(
  sequence: Sequence,
  sessions: Sessions,
  surveys: readonly Survey[],
  tally: Tally,
): Promise<Failure | undefined> {
  for (const [index, step] of sequence.entries()) {
    const live = step.filter((call) => !tally.isLost(call.target));
    const sent = await Promise.all(live.map(async (call) => ({ call, reply: await sessions.send(call) })));
    // Judged only now, so that a call which is repeated has the session to itself.
    for (const { call, reply } of sent) {
      const finding = await judge(call, reply, surveys, () => sessions.send(call));
      tally.add(call, finding);
      if (finding.is !== 'wrong') continue;
      const { is: _, ...violation } = finding;
      return { ...violation, call: shown(call), sequence: sequence.slice(0, index + 1).map((one) => one.map(shown)) };
    }
  }
  return undefined;
}
