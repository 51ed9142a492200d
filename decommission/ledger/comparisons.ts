import type { EventOf, Stamp, Verdict } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import { keyOf, type Support, supportOf } from './disputes.ts';
import type { Samples } from './samples.ts';
import { observeTiming, type Timings } from './timings.ts';

const HOUR_MS = 3_600_000;
/** Good evidence is kept for this many builds and configurations, so that it is still there after a downgrade. */
const KEPT_STAMPS = 3;

export type Counts = Partial<Record<Verdict, number>>;

/** What the verdicts of one build and configuration add up to. */
export interface Comparisons {
  /** By tool, then by call. The latest come last. */
  real: Map<string, Map<string, Support>>;
  generated: Map<string, Map<string, Support>>;
  /** When a real call of each shape was last compared, and last gave evidence. A call with no shape is its own. */
  shapes: Map<string, { at: number; evidenceAt?: number }>;
  /** The waivers that any verdict rests on. */
  waivers: Set<string>;
  /** Verdicts on real calls, by the start of their hour, and by tool. */
  hours: Map<number, Counts>;
  tools: Map<string, Counts>;
  plants: { planted: number; survived: number };
  timings: Timings;
}

export interface Verdicts {
  /** By build and configuration. The one that had the latest verdict comes last. */
  byStamp: Map<string, Comparisons>;
  /** By shape: when a call was first and last skipped for a reason that no replay or waiver removes. */
  incomparable: Map<string, { firstAt: number; lastAt: number }>;
}

export function emptyVerdicts(): Verdicts {
  return { byStamp: new Map(), incomparable: new Map() };
}

function emptyComparisons(): Comparisons {
  return {
    real: new Map(),
    generated: new Map(),
    shapes: new Map(),
    waivers: new Set(),
    hours: new Map(),
    tools: new Map(),
    plants: { planted: 0, survived: 0 },
    timings: [],
  };
}

export function comparisonsOn({ byStamp }: Verdicts, stamp: Stamp): Comparisons {
  return byStamp.get(keyOf(stamp)) ?? emptyComparisons();
}

export function observeVerdict(verdicts: Verdicts, event: EventOf<'verdict'>, at: number, samples?: Samples): void {
  const { tool, call, verdict, reason, plants } = event;
  const shape = event.shape ?? (samples?.kept.has(call) ? call : undefined);
  if (shape && verdict === 'skipped' && (reason === 'redacted' || reason === 'unproven'))
    verdicts.incomparable.set(shape, { firstAt: verdicts.incomparable.get(shape)?.firstAt ?? at, lastAt: at });
  if (event.fromRecord) return;

  const comparisons = touch(verdicts, event);
  const support = supportOf(event, at);
  observeTiming(comparisons.timings, event, at);
  for (const name of support.waivers) comparisons.waivers.add(name);
  comparisons.plants.planted += plants?.planted ?? 0;
  comparisons.plants.survived += plants?.survived.length ?? 0;
  const real = event.source !== 'generated';
  if (real) {
    count(comparisons.hours, at - (at % HOUR_MS), verdict);
    count(comparisons.tools, tool, verdict);
    if (shape && verdict !== 'skipped')
      comparisons.shapes.set(shape, {
        at,
        evidenceAt: event.evidence ? at : comparisons.shapes.get(shape)?.evidenceAt,
      });
  }
  if (!event.evidence) return;
  const byTool = real ? comparisons.real : comparisons.generated;
  const calls = byTool.get(tool) ?? new Map<string, Support>();
  calls.delete(call);
  byTool.set(tool, calls.set(call, support));
  // Trimmed in bulk: taking the first key of a Map again and again is slow, as it steps over those deleted.
  if (calls.size >= 2 * MAX_REMEMBERED) byTool.set(tool, new Map([...calls].slice(MAX_REMEMBERED)));
}

export function verdictsSince({ hours }: Comparisons, since: number, verdict: Verdict): number {
  return [...hours].reduce((sum, [hour, counts]) => sum + (hour + HOUR_MS > since ? (counts[verdict] ?? 0) : 0), 0);
}

/** Makes a stamp the latest. The one that this pushes out keeps only what speaks against it. */
function touch(verdicts: Verdicts, stamp: Stamp): Comparisons {
  const { byStamp } = verdicts;
  const comparisons = comparisonsOn(verdicts, stamp);
  const keys = [...byStamp.keys()];
  const key = keyOf(stamp);
  if (keys.at(-1) === key) return comparisons;
  byStamp.delete(key);
  byStamp.set(key, comparisons);
  for (const [older, { plants, waivers }] of [...byStamp].slice(-KEPT_STAMPS - 1, -KEPT_STAMPS))
    byStamp.set(older, { ...emptyComparisons(), plants, waivers });
  return comparisons;
}

function count<Key>(byKey: Map<Key, Counts>, key: Key, verdict: Verdict): void {
  const counts = byKey.get(key) ?? {};
  counts[verdict] = (counts[verdict] ?? 0) + 1;
  byKey.set(key, counts);
}
