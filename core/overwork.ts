import { performance } from 'node:perf_hooks';

const WINDOW_MS = 50;
const BUSY_SHARE = 0.75;

let last = { at: 0, idleMs: 0, isOverworked: false };

/** Whether this thread has lately spent so little time waiting that it is what limits the rate of calls. */
export function isOverworked(): boolean {
  const at = performance.now();
  if (at - last.at >= WINDOW_MS) {
    const idleMs = performance.nodeTiming.idleTime;
    last = { at, idleMs, isOverworked: idleMs - last.idleMs < (1 - BUSY_SHARE) * (at - last.at) };
  }
  return last.isOverworked;
}
