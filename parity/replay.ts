import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { CutoverError, cancelled } from '../core/errors.ts';
import type { BodyOf } from '../streams/events.ts';
import type { Answer, ToolCall } from '../unified-server/mcp/tool-source.ts';
import type { Bench } from './bench.ts';
import type { Excerpt } from './excerpts.ts';
import { callDigest } from './shape.ts';
import { errorTextOf, type Sides, type Subject, type Turn, type Turns } from './trial.ts';

export const REPLAY_CONCURRENCY = 4;
/** Calls under way for each that a side runs. More would only widen the gap in which the data can move. */
const STAGES = 3;
/** Results that may wait for an earlier, slower call before the others pause too. */
const RESULTS_AHEAD = 256;

type VerdictEvent = BodyOf<'verdict'>;

/** What became of a call. Only a call that was not tried has a `note`, and reasons that no event has. */
export interface Finding extends Omit<VerdictEvent, 'type' | 'shim' | 'build' | 'configuration' | 'run' | 'reason'> {
  reason?: VerdictEvent['reason'] | 'no_legacy_tool' | 'no_legacy_argument' | 'not_answered';
  note?: string;
  excerpt?: Excerpt;
}

/** Where a call came from. */
export interface Provenance {
  from: 'shim' | 'unified' | 'generated' | 'file';
  line?: number;
}

export interface Item extends Subject, Provenance {
  /** Set where there is nothing to try: the call is left out, or an interrupted run has its verdict. */
  settled?: Finding;
}

export interface Result extends Finding, Provenance {
  arguments?: ToolCall['arguments'];
}

/** A bench, or what stands in for one. */
export type Trying = Pick<Bench, 'sides' | 'try'>;

export interface Pace {
  /** Calls that each side runs at once. */
  concurrency?: number;
  /** Calls under way, counting those that wait for a side. */
  window?: number;
  /** Calls begun a second, at most. */
  rate?: number;
}

export function findingOf(
  { type, shim, build, configuration, run, ...found }: VerdictEvent,
  excerpt?: Excerpt,
): Finding {
  return { ...found, excerpt };
}

export function leftOut(call: ToolCall, reason: Finding['reason'], note: string): Finding {
  return {
    source: 'replay',
    tool: call.tool,
    call: callDigest(call),
    verdict: 'skipped',
    evidence: false,
    reason,
    note,
  };
}

/** Tries each call, a few at a time on each side, and yields the results in the order of the calls. */
export async function* replay(
  items: AsyncIterable<Item> | Iterable<Item>,
  bench: Trying,
  signal: AbortSignal,
  pace: Pace = {},
): AsyncIterable<Result> {
  const { concurrency = REPLAY_CONCURRENCY, rate = Number.POSITIVE_INFINITY } = pace;
  // Calls that had waited for a stalled side would reach it in a burst, so under a rate none waits.
  const { window = Number.isFinite(rate) ? concurrency : STAGES * concurrency } = pace;
  const underWay = new Set<AbortController>();
  const turns = turnsOf(concurrency, (work) => (stopped ? Promise.reject(cancelled()) : work().catch(fail)));
  let stopped = false;
  let failure: unknown;
  const running = new Map<string, Promise<unknown>>();
  let nextStart = 0;

  function stop(): void {
    stopped = true;
    for (const own of underWay) own.abort();
  }

  /** The first failure ends every call. The earlier calls that it cancels report it, since they are heard first. */
  function fail(error: unknown): never {
    failure ??= error;
    stop();
    throw failure;
  }

  /**
   * Each trial has its own signal, which goes with it, whatever listeners the servers' clients leave on it.
   * One from `AbortSignal.any` would stay as long as it has a listener.
   */
  function tryNow(item: Item): Promise<Finding> {
    if (stopped) return Promise.reject(cancelled());
    const own = new AbortController();
    underWay.add(own);
    return tryInTime(item, own.signal).finally(() => underWay.delete(own));
  }

  async function tryInTime(item: Item, own: AbortSignal): Promise<Finding> {
    const now = performance.now();
    const start = Math.max(now, nextStart);
    nextStart = start + 1000 / rate;
    if (start > now) await sleep(start - now, undefined, { signal: own }).catch(() => {});
    if (own.aborted || signal.aborted) throw cancelled();
    const { event, excerpt } = await bench.try(item, item.from === 'generated' ? 'generated' : 'replay', own, turns);
    return findingOf(event, excerpt);
  }

  /** Equal calls take turns, so that each side sees one comparison's runs before the next one's. */
  function tryInTurn(item: Item): Promise<Finding> {
    const digest = callDigest(item.call);
    const turn = Promise.resolve(running.get(digest)).then(() => tryNow(item));
    running.set(digest, turn);
    return turn.finally(() => running.get(digest) === turn && running.delete(digest));
  }

  async function resultOf(item: Item): Promise<Result> {
    if (signal.aborted) throw cancelled();
    const { from, line, call, settled } = item;
    return { ...(settled ?? (await tryInTurn(item).catch(fail))), from, line, arguments: call.arguments };
  }

  signal.addEventListener('abort', stop);
  try {
    const limits = { concurrency: window, highWaterMark: RESULTS_AHEAD };
    yield* Readable.from(items).map(resultOf, limits);
  } finally {
    signal.removeEventListener('abort', stop);
    stop();
    await Promise.allSettled(running.values());
  }
}

/**
 * Legacy's two answers tell what held still only if they come close together, so a second goes before any first that
 * waits. `begin` starts work whose turn has come.
 */
function turnsOf(concurrency: number, begin: Turn): Turns {
  const [firsts, legacy, candidate] = [pLimit(concurrency), pLimit(concurrency), pLimit(concurrency)];
  return {
    legacy: (work) => firsts(() => legacy(() => begin(work))),
    legacyAgain: (work) => legacy(() => begin(work)),
    candidate: (work) => candidate(() => begin(work)),
  };
}

/** An outage ends a replay before any verdict is drawn from it. */
export function stoppingAtOutage(sides: Sides): Sides {
  const reached = (answer: Answer): Answer => {
    if (answer.code !== 'unavailable') return answer;
    throw new CutoverError('unavailable', errorTextOf(answer) ?? '', 'Replay again once it answers.');
  };
  return {
    ...sides,
    legacy: (call, signal) => sides.legacy(call, signal).then(reached),
    candidate: (call, signal) => sides.candidate(call, signal).then(reached),
    guard: (sql, signal) => sides.guard(sql, signal).then(reached),
  };
}
