import fc from 'fast-check';
import type { Call, Calls } from './calls.ts';
import type { Target } from './subject.ts';
import type { Survey } from './survey.ts';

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
  const each = surveys.map((survey) => ({
    probes: calls.probes(survey),
    disturbances: calls.disturbances(survey),
    overrun: calls.overrun(survey),
  }));
  const probes = each.flatMap((one) => one.probes);
  const disturbances = each.flatMap((one) => one.disturbances);
  const refusals = [
    ...targets.flatMap((target) => calls.ungranted(target, targets)),
    ...surveys.flatMap((survey) => calls.trespasses(survey, surveys)),
  ];

  const steps: Step[] = probes.map((probe) => [probe]);
  for (const [place, first] of each.entries()) {
    const after = (distance: number): Call[] => each[(place + distance) % each.length]?.probes ?? [];
    for (let distance = 1; distance < each.length && distance <= PREDECESSORS; distance++) {
      // The first two probes are the database and the search path: where a call went.
      for (const index of [0, 1]) {
        const pair = [first.probes, after(distance)].flatMap((some) => some.slice(index, index + 1));
        steps.push(...pair.map((probe) => [probe]), pair);
      }
    }
    for (const disturbance of first.disturbances) {
      steps.push([disturbance], [...after(1).slice(0, 2), ...first.probes.slice(0, 2)]);
    }
    for (const [index, probe] of first.probes.entries()) steps.push([probe, ...after(1).slice(index, index + 1)]);
  }
  for (const some of chunks(each, MAX_AT_ONCE)) {
    const overruns = some.flatMap((one) => one.overrun);
    if (overruns.length > 0) steps.push(overruns, ...some.map((one) => one.probes.slice(0, 2)));
  }
  steps.push(...chunks(refusals, MAX_AT_ONCE));

  const kinds = [
    { weight: 12, among: probes },
    { weight: 1, among: disturbances },
    { weight: 2, among: refusals },
  ].filter(({ among }) => among.length > 0);
  const call = fc.oneof(...kinds.map(({ weight, among }) => ({ weight, arbitrary: fc.constantFrom(...among) })));
  const step = fc.array(call, { minLength: 1, maxLength: MAX_AT_ONCE });
  const filled = steps.filter((one) => one.length > 0);
  return { fixed: chunks(filled, MAX_STEPS), random: fc.array(step, { minLength: 1, maxLength: MAX_STEPS }) };
}

function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
