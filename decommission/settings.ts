import { z } from 'zod';
import { describeDuration, duration } from '../core/clock.ts';
import { byName } from '../core/names.ts';

/** Past this many distinct calls or callers, which ones they are no longer matters. */
export const MAX_REMEMBERED = 10_000;

export const builtInCriteria = [
  'names',
  'parity',
  'isolation',
  'health',
  'quiet',
  'coverage',
  'bypass',
  'rollback',
  'approval',
];

const calls = z.int().min(1).max(MAX_REMEMBERED);
const group = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).prefault({} as never);

/** The thresholds of one legacy server. With no mismatch in 299 calls, the rate is under 1% at 95% confidence; in 59, 5%. */
export const criteriaSchema = group({
  parity: group({
    sqlCalls: calls.default(299).describe('Distinct matching calls of a tool that takes free SQL.'),
    otherCalls: calls.default(59).describe('Distinct matching calls of any other tool, unless every input matched.'),
    maxInconclusive: z.number().min(0).max(1).default(0.05).describe('The share of verdicts that may be inconclusive.'),
    maxAge: duration.prefault('7d').describe('How long a verdict counts, for `health` too.'),
  }),
  isolation: group({ maxAge: duration.prefault('24h').describe('How long a run counts.') }),
  health: group({
    calls: calls.default(59).describe('Calls that both sides answered.'),
    maxRatio: z.number().positive().default(1.2).describe("Our p95 may be this many times legacy's."),
    slackMs: z.number().min(0).default(5).describe("Or this much over legacy's."),
  }),
  quiet: group({ period: duration.prefault('35d').describe('How long legacy must have had no real caller.') }),
  coverage: group({ maxDowntime: duration.prefault('15m').describe('Longer downtime extends the quiet period.') }),
  approval: group({ operators: z.int().min(1).default(2).describe('Different operators who must approve.') }),
  manual: byName(z.string().min(1))
    .refine((items) => !builtInCriteria.some((id) => items.has(id)), 'may not use the name of a built-in criterion')
    .prefault({})
    .describe("The team's own items, each with what an operator attests by it."),
});

export type Settings = z.infer<typeof criteriaSchema>;

/** The thresholds of which more is stricter. Of all others, less is. */
const MINIMUMS = new Set(['sqlCalls', 'otherCalls', 'calls', 'period', 'operators']);
const DURATIONS = new Set(['maxAge', 'period', 'maxDowntime']);

/** By criterion, the thresholds that ask for less than the defaults, in words. */
export function loweredThresholds(settings: Settings): Map<string, string[]> {
  const { manual: _, ...defaults } = criteriaSchema.parse({});
  return new Map(
    Object.entries(defaults).map(([id, thresholds]) => [
      id,
      Object.entries(thresholds).flatMap(([key, usual]) => {
        const chosen = (settings[id as keyof typeof defaults] as Record<string, number>)[key] as number;
        const write = DURATIONS.has(key) ? describeDuration : String;
        return (MINIMUMS.has(key) ? chosen < usual : chosen > usual)
          ? `${key} is ${write(chosen)}, not ${write(usual)}`
          : [];
      }),
    ]),
  );
}

/** The settings as a configuration would write them. */
export function writtenSettings({ manual, ...groups }: Settings): Record<string, unknown> {
  const write = ([key, value]: [string, number]): [string, unknown] => [key, DURATIONS.has(key) ? `${value}ms` : value];
  const written = Object.entries(groups).map(([id, group]) => [
    id,
    Object.fromEntries(Object.entries(group).map(write)),
  ]);
  return { ...Object.fromEntries(written), manual: Object.fromEntries(manual) };
}
