import type { EventOf } from '../../streams/events.ts';

/** A second, a minute, an hour and a day. */
const STEPS_MS = [1000, 60_000, 3_600_000, 86_400_000];
const KEPT_BUCKETS = 400;

export interface Bucket {
  legacy: number;
  unified: number;
}

/** Real calls by side over time: for each length of bucket, the latest ones by their start. */
export type Traffic = Map<number, Map<number, Bucket>>;

export function emptyTraffic(): Traffic {
  return new Map(STEPS_MS.map((step) => [step, new Map()]));
}

export function observeTraffic(traffic: Traffic, { side }: EventOf<'call'>, at: number): void {
  if (!side) return;
  for (const [step, buckets] of traffic) {
    const start = at - (at % step);
    let bucket = buckets.get(start);
    if (!bucket) {
      bucket = { legacy: 0, unified: 0 };
      if (buckets.set(start, bucket).size > KEPT_BUCKETS) buckets.delete(buckets.keys().next().value as number);
    }
    bucket[side]++;
  }
}
