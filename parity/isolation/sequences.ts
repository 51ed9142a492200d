import * as fc from 'fast-check';
import type { Call, Calls } from './calls.ts';
import { databaseProbe, type Probe, pathProbe } from './probes.ts';
import type { Target } from './subject.ts';
import { inOneDatabase, type Survey } from './survey.ts';

const MAX_STEPS = 12;
const MAX_AT_ONCE = 6;
/** Each target directly follows this many others, which up to nine targets is all of them. */
const PREDECESSORS = 8;

/** Calls that are sent at once. The next step starts when all have been answered. */
export type Step = Call[];
export type Sequence = Step[];

export interface Sequences {
  /** Always run, so that coverage owes nothing to luck. Their calls grow in line with the number of targets. */
  fixed: Sequence[];
  /** Any mix of the same calls. It also shrinks the fixed ones. */
  random: fc.Arbitrary<Sequence>;
}

export function sequencesOf(calls: Calls, targets: readonly Target[], surveys: readonly Survey[]): Sequences {
  const each = surveys.map((survey) => {
    const probes = calls.probes(survey);
    const identity = only(probes, [databaseProbe, pathProbe]);
    return { survey, probes, identity, disturbances: calls.disturbances(survey), overrun: calls.overrun(survey) };
  });
  const probes = each.flatMap((one) => one.probes);
  const disturbances = each.flatMap((one) => one.disturbances);
  const refusals = [
    ...targets.flatMap((target) => calls.ungranted(target, targets)),
    ...surveys.flatMap((survey) => calls.trespasses(survey, surveys)),
  ];

  const steps: Step[] = probes.map((probe) => [probe]);
  for (const [place, first] of each.entries()) {
    const [next = first, ...further] = [...each.slice(place + 1), ...each.slice(0, place)];
    for (const second of [next, ...further].slice(0, PREDECESSORS)) {
      const telling = inOneDatabase(first.survey, second.survey) ? pathProbe : databaseProbe;
      const pair = [...only(first.probes, [telling]), ...only(second.probes, [telling])];
      steps.push(...pair.map((probe) => [probe]), pair);
    }
    for (const disturbance of first.disturbances) steps.push([disturbance], [...next.identity, ...first.identity]);
    for (const [index, probe] of first.probes.entries()) steps.push([probe, ...next.probes.slice(index, index + 1)]);
  }
  for (const some of chunks(each, MAX_AT_ONCE)) {
    const overruns = some.flatMap((one) => one.overrun);
    if (overruns.length > 0) steps.push(overruns, ...some.map((one) => one.identity));
  }
  steps.push(...chunks(refusals, MAX_AT_ONCE));

  const kinds = [
    { weight: 1200, among: probes },
    { weight: 100, among: disturbances },
    { weight: 200, among: refusals },
    // Too slow to draw often, but a fixed sequence shrinks only if all its calls could be drawn.
    { weight: 1, among: each.flatMap((one) => one.overrun) },
  ].filter(({ among }) => among.length > 0);
  const call = fc.oneof(...kinds.map(({ weight, among }) => ({ weight, arbitrary: fc.constantFrom(...among) })));
  // With a minimum length, fast-check would never drop the last of two.
  const step = fc.array(call, { maxLength: MAX_AT_ONCE });
  const filled = steps.filter((one) => one.length > 0);
  return { fixed: chunks(filled, MAX_STEPS), random: fc.array(step, { maxLength: MAX_STEPS }) };
}

function only(calls: readonly Call[], probes: readonly Probe[]): Call[] {
  return calls.filter((call) => call.kind === 'probe' && probes.includes(call.probe));
}

function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
