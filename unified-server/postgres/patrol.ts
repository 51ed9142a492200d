import { Roster } from '../../core/roster.ts';

const ROUND_MS = 50;

const checks = new Roster<number, (now: number) => void>();
let lastId = 0;
let timer: NodeJS.Timeout | undefined;

/**
 * Calls `check` twenty times a second, until the function returned is called. Most statements end before their first
 * round, so they cost no timer and no listener, and their connection survives a caller who hangs up.
 */
export function patrol(check: (now: number) => void): () => void {
  const id = ++lastId;
  checks.set(id, check);
  timer ??= setInterval(round, ROUND_MS);
  return () => void checks.take(id);
}

function round(): void {
  const now = performance.now();
  for (const check of checks.values()) check(now);
  if (checks.size > 0) return;
  clearInterval(timer);
  timer = undefined;
}
