import { z } from 'zod';
import { duration } from '../core/clock.ts';
import { size } from '../core/size.ts';

export const retentionSchema = z.strictObject({
  maxAge: duration.prefault('90d').describe('Older events are removed.'),
  maxSize: size
    .pipe(z.number().min(2 ** 20, 'must be at least 1MB'))
    .prefault('10GB')
    .describe("Of each machine's store, and of the stream. The oldest events are removed first."),
});

export type Retention = z.infer<typeof retentionSchema>;

/** Trimming starts once a limit is passed by this share, or frees this share of the size, so that it is rare. */
const SLACK = 0.05;

export interface Extent {
  first: number;
  last: number;
  bytes: number;
}

/** A log whose oldest events can be removed. */
export interface Trimmable {
  extent(): Promise<Extent>;
  /** When the event at this position was stored. Nothing where there is none. */
  timeAt(position: number): Promise<number | undefined>;
  /** Removes every event before this position. */
  trim(before: number): Promise<void>;
}

/**
 * Removes the events that are past the limits. `prepare` runs first, if there are any. The log must still start where
 * it did afterwards, and nothing that came later is removed. Says how many positions went.
 */
export async function applyRetention(
  log: Trimmable,
  { maxAge, maxSize }: Retention,
  now: number,
  prepare?: () => Promise<() => Promise<void>>,
): Promise<number> {
  const { first, last, bytes } = await log.extent();
  if (first >= last) return 0;
  const isOld = ((await log.timeAt(first)) ?? now) < now - maxAge * (1 + SLACK);
  const byAge = isOld ? await firstSince(log, first, last, now - maxAge) : first;
  const bySize = bytes > maxSize ? last - Math.floor(((last - first) * maxSize * (1 - SLACK)) / bytes) : first;
  const cut = Math.max(byAge, bySize);
  if (cut === first) return 0;
  const commit = await prepare?.();
  // Another process has trimmed meanwhile, so what was prepared may have a gap.
  if ((await log.extent()).first !== first) return 0;
  await commit?.();
  await log.trim(cut);
  return (await log.extent()).first - first;
}

async function firstSince(log: Trimmable, first: number, last: number, since: number): Promise<number> {
  let [low, high] = [first, last];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (((await log.timeAt(middle)) ?? since) < since) low = middle + 1;
    else high = middle;
  }
  return low;
}
