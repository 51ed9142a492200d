import { performance } from 'node:perf_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** What it takes to become overworked: a burst is noticed soon, and a lone caller seldom keeps the thread so busy. */
const ONSET = { windowMs: 15, busyShare: 0.9 };
/** What it takes to stay so: one short wait within a burst does not end it. */
const LASTING = { windowMs: 100, busyShare: 0.75 };
const COMPUTING_SHARE = 2 / 3;

let last = { at: 0, idleMs: 0, cpuMs: 0, isOverworked: false, isComputing: false };
let gathering: Promise<void> | undefined;
/** While it is overworked: how long this thread had worked in all, at the ends of the last two turns of its event loop. */
let turnEnds: { last: number; before: number } | undefined;

function lately(): typeof last {
  const at = performance.now();
  const passed = at - last.at;
  const { windowMs, busyShare } = last.isOverworked ? LASTING : ONSET;
  if (passed < windowMs) return last;
  const { user, system } = process.cpuUsage();
  const [idleMs, cpuMs] = [performance.nodeTiming.idleTime, (user + system) / 1000];
  const isOverworked = idleMs - last.idleMs < (1 - busyShare) * passed;
  last = {
    at,
    idleMs,
    cpuMs,
    isOverworked,
    isComputing: isOverworked && cpuMs - last.cpuMs > COMPUTING_SHARE * passed,
  };
  if (isOverworked && !turnEnds) noteTurnEnd();
  return last;
}

/** A clock that stands still while this thread waits. */
export function workedMs(): number {
  return performance.now() - performance.nodeTiming.idleTime;
}

function noteTurnEnd(): void {
  const now = workedMs();
  turnEnds = lately().isOverworked ? { last: now, before: turnEnds?.last ?? now } : undefined;
  // Without a reference it runs once a turn, and causes no turn.
  if (turnEnds) setImmediate(noteTurnEnd).unref();
}

/**
 * The longest that an answer which is read now may have lain unread, because this thread is overworked.
 * `askedAt` is the `workedMs` at which it was asked for.
 */
export function backlogMs(askedAt: number): number {
  // Sockets are looked at once a turn, so it may have come just after the last turn began.
  return turnEnds ? workedMs() - Math.max(turnEnds.before, askedAt) : 0;
}

/** Whether this thread has lately spent so little time waiting that it is what limits the rate of calls. */
export function isOverworked(): boolean {
  return lately().isOverworked;
}

/** Whether it is overworked by this process's own work, rather than kept from the processor by others, such as Postgres. */
export function isComputing(): boolean {
  return lately().isComputing;
}

/**
 * While this thread is overworked, all who come in one turn of the event loop wait for its end, and go on in their
 * order. They then take each step one after the other, with its code in the processor's caches, which saves a fifth.
 */
export function gather(): Promise<void> | undefined {
  if (!gathering && isOverworked())
    gathering = nextTurn().then(() => {
      gathering = undefined;
    });
  return gathering;
}

/** Makes a piece of work a step of its own, so that calls which were gathered do it back to back. */
export async function asOwnStep<Result>(work: () => Result): Promise<Result> {
  await Promise.resolve();
  return work();
}
