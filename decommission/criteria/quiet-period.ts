import { lostEvents } from '../ledger/continuity.ts';
import { downtimeOf, firstWatched } from '../ledger/watch.ts';
import type { Case } from './criterion.ts';

export interface QuietPeriod {
  start: number;
  /** What it counts from. */
  since: 'watch' | 'call' | 'rotation' | 'gap';
  /** Time since then in which no shim was watching, leaving short stretches aside. */
  downtime: number;
  /** When it ends, if nothing else happens. */
  earliest: number;
  lastCall?: { caller: string; at: number };
}

/** Nothing where no shim has ever run. */
export function quietPeriodOf({ ledger, settings, now }: Case): QuietPeriod | undefined {
  const { watch, usage, decisions, continuity } = ledger;
  const watchedFrom = firstWatched(watch);
  if (watchedFrom === undefined) return undefined;
  const [lastCall] = [...usage.callers]
    .flatMap(([caller, { legacyAt }]) => (legacyAt === undefined ? [] : { caller, at: legacyAt }))
    .sort((one, other) => other.at - one.at);
  const starts: [QuietPeriod['since'], number][] = [
    ['watch', watchedFrom],
    ['call', lastCall?.at ?? 0],
    ['rotation', decisions.attestations.get('bypass')?.at ?? 0],
    // Any event that is missing may have been a call to legacy.
    [
      'gap',
      Math.max(lostEvents(continuity) > 0 ? continuity.lastGapAt : 0, decisions.attestations.get('coverage')?.at ?? 0),
    ],
  ];
  const [since, start] = starts.reduce((latest, next) => (next[1] > 0 && next[1] >= latest[1] ? next : latest));

  const { period } = settings.quiet;
  const gaps = downtimeOf(watch, [start, now], settings.coverage.maxDowntime);
  const downtime = gaps.reduce((sum, [from, to]) => sum + to - from, 0);
  return { start, since, downtime, earliest: start + period + downtime, lastCall };
}
