import { callDigest, shapeOfRepeated } from '../../parity/shape.ts';
import { legacyAnswered } from '../../parity/usage.ts';
import type { EventOf } from '../../streams/events.ts';
import { MAX_REMEMBERED } from '../settings.ts';
import { type Spreads, widen } from './spreads.ts';

/** A longer call is kept only if it shows something new. */
const MAX_PLAIN_LENGTH = 1000;

/** Whether legacy answered a call, rejected it or did not say. */
export type Fate = 'answered' | 'rejected' | 'unknown';

/** One distinct call. */
export interface Sample {
  /** As JSON, which keeps exact numbers. */
  arguments: string;
  redacted?: true;
  /** By argument, for those that hold a reading statement. */
  shapes: Map<string, string>;
  fates: Partial<Record<Fate, { calls: number; lastAt: number }>>;
}

/**
 * Enough of one tool's calls to judge them all by any schema, and to replay every shape, even once the log has let them
 * go: the first distinct ones, and then each that shows a new shape, argument, type, value or extreme.
 */
export interface Samples {
  /** By the digest of the call. */
  kept: Map<string, Sample>;
  /** The call with the least or greatest size in each place, unless it is among those kept. */
  extremes: Map<string, [digest: string, sample: Sample]>;
  /** Whether any call is not among those kept. */
  partial: boolean;
  spreads: Spreads;
}

export function emptySamples(): Samples {
  return { kept: new Map(), extremes: new Map(), partial: false, spreads: new Map() };
}

export function allOf({ kept, extremes }: Samples): Map<string, Sample> {
  return new Map([...extremes.values(), ...kept]);
}

export function observeSample(samples: Samples, call: EventOf<'call'>, at: number): void {
  const answered = legacyAnswered(call);
  const fate: Fate = answered === undefined ? 'unknown' : answered ? 'answered' : 'rejected';
  const digest = callDigest(call);
  const known = samples.kept.get(digest);
  const sample = known ?? {
    arguments: JSON.stringify(call.arguments),
    redacted: call.redacted,
    shapes: shapesIn(call.arguments),
    fates: {},
  };
  sample.fates[fate] = { calls: (sample.fates[fate]?.calls ?? 0) + 1, lastAt: at };
  if (known) return;

  const { isNew, extremes } = widen(samples.spreads, fate, call.arguments, sample.shapes);
  if (isNew || (samples.kept.size < MAX_REMEMBERED && sample.arguments.length <= MAX_PLAIN_LENGTH)) {
    samples.kept.set(digest, sample);
    return;
  }
  samples.partial = true;
  for (const place of extremes) samples.extremes.set(place, [digest, sample]);
}

/** Which argument is the SQL depends on the preset, which may change, so every one is tried. */
function shapesIn(given: Record<string, unknown>): Map<string, string> {
  const shapes = new Map<string, string>();
  for (const [name, value] of Object.entries(given)) {
    const shape = typeof value === 'string' && shapeOfRepeated(value);
    if (shape) shapes.set(name, shape);
  }
  return shapes;
}
