import { byText } from '../../core/names.ts';
import { checklistOf } from '../../decommission/checklist.ts';
import type { Counts } from '../../decommission/ledger/comparisons.ts';
import type { Move } from '../../decommission/ledger/decisions.ts';
import { openDisputes } from '../../decommission/ledger/disputes.ts';
import { type Health, healthSince } from '../../decommission/ledger/timings.ts';
import type { Bucket, Traffic } from '../../decommission/ledger/traffic.ts';
import { type ApiRequest, grantedGate } from './request.ts';

const MAX_BARS = 48;
const MIN_BARS = 12;
const MAX_LISTED = 100;
/** How many of the ledger's seconds, minutes, hours or days make one bar. */
const WIDTHS = [1, 2, 5];

export interface Series {
  stepMs: number;
  bars: (Bucket & { at: number })[];
}

export interface Migration {
  criteria: { passing: number; all: number; lowered: string[] };
  openMismatches: number;
  traffic: Series;
  tools: { tool: string; counts: Counts }[];
  health: Health;
  /** Those who reached legacy within the quiet period come first, and are `remaining`. */
  callers: { name: string; calls: number; lastAt: number; legacyAt?: number; remaining: boolean }[];
  callerCount: number;
  remainingCount: number;
  moves: Move[];
}

export async function migration(request: ApiRequest): Promise<Migration> {
  return (await grantedGate(request)).review((given) => {
    const { ledger, subject, settings, now } = given;
    const { criteria } = checklistOf(given);
    const callers = [...ledger.usage.callers]
      .map(([name, { calls, lastAt, legacyAt }]) => {
        const remaining = legacyAt !== undefined && now - legacyAt < settings.quiet.period;
        return { name, calls, lastAt, legacyAt, remaining };
      })
      .sort((one, other) => (other.legacyAt ?? 0) - (one.legacyAt ?? 0) || other.calls - one.calls);
    return {
      criteria: {
        passing: criteria.filter(({ status }) => status === 'pass').length,
        all: criteria.length,
        lowered: criteria.flatMap(({ id, lowered = [] }) => lowered.map((threshold) => `${id}.${threshold}`)),
      },
      openMismatches: openDisputes(ledger.disputes, subject, now).length,
      traffic: seriesOf(ledger.traffic),
      tools: [...ledger.comparisons.tools]
        .map(([tool, counts]) => ({ tool, counts: { ...counts } }))
        .sort((one, other) => byText(one.tool, other.tool)),
      health: healthSince(ledger.comparisons.timings, now - settings.parity.maxAge),
      callers: callers.slice(0, MAX_LISTED),
      callerCount: callers.length,
      remainingCount: callers.filter(({ remaining }) => remaining).length,
      moves: ledger.decisions.moves.slice(-MAX_LISTED).reverse(),
    };
  }, request.signal);
}

/** From the first call to the last, in the narrowest bars that hold it all. Past that, the latest. */
export function seriesOf(traffic: Traffic): Series {
  let series: Series = { stepMs: 1000, bars: [] };
  const total = (buckets: Iterable<Bucket>): number =>
    [...buckets].reduce((sum, { legacy, unified }) => sum + legacy + unified, 0);
  const all = Math.max(...[...traffic.values()].map((buckets) => total(buckets.values())));
  if (all === 0) return series;

  for (const [step, buckets] of traffic) {
    for (const stepMs of WIDTHS.map((width) => width * step)) {
      const placeOf = (at: number): number => Math.floor(at / stepMs);
      const [first, last] = [placeOf(Math.min(...buckets.keys())), placeOf(Math.max(...buckets.keys()))];
      const length = Math.min(MAX_BARS, Math.max(MIN_BARS, last - first + 1));
      const start = last - length + 1;
      const bars = Array.from({ length }, (_, index) => ({ at: (start + index) * stepMs, legacy: 0, unified: 0 }));
      for (const [at, { legacy, unified }] of buckets) {
        const bar = bars[placeOf(at) - start];
        if (!bar) continue;
        bar.legacy += legacy;
        bar.unified += unified;
      }
      series = { stepMs, bars };
      if (total(bars) === all) return series;
    }
  }
  return series;
}
