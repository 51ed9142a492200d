/** Keeps this thread busy, without a turn of its event loop. */
export function compute(ms: number): void {
  for (const end = performance.now() + ms; performance.now() < end;);
}
