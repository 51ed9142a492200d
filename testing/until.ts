import { setTimeout as sleep } from 'node:timers/promises';

/** Asks until the answer is truthy, and gives it. For code that also runs outside vitest. */
export async function until<Answer>(what: string, ask: () => Answer, limitMs = 90_000) {
  for (const deadline = performance.now() + limitMs; performance.now() < deadline; await sleep(10)) {
    const answer = await ask();
    if (answer) return answer as NonNullable<Awaited<Answer>>;
  }
  throw new Error(`Gave up waiting until ${what}.`);
}
