import { z } from 'zod';
import { duration } from '../core/clock.ts';

/** Past this many distinct calls or callers, which ones they are no longer matters. */
export const MAX_REMEMBERED = 10_000;

const calls = z.int().min(1).max(MAX_REMEMBERED);

/** The thresholds of one legacy server. With no mismatch in 299 calls, the rate is under 1% at 95% confidence; in 59, 5%. */
export const criteriaSchema = z
  .strictObject({
    parity: z
      .strictObject({
        sqlCalls: calls.default(299).describe('Distinct matching calls of a tool that takes free SQL.'),
        otherCalls: calls
          .default(59)
          .describe('Distinct matching calls of any other tool, unless every input matched.'),
        maxInconclusive: z
          .number()
          .min(0)
          .max(1)
          .default(0.05)
          .describe('The share of verdicts that may be inconclusive.'),
        maxAge: duration.prefault('7d').describe('How long a verdict counts.'),
      })
      .prefault({}),
    isolation: z.strictObject({ maxAge: duration.prefault('24h').describe('How long a run counts.') }).prefault({}),
    quiet: z
      .strictObject({ period: duration.prefault('35d').describe('How long legacy must have had no real caller.') })
      .prefault({}),
    coverage: z
      .strictObject({ maxDowntime: duration.prefault('15m').describe('Longer downtime extends the quiet period.') })
      .prefault({}),
  })
  .prefault({});

export type Settings = z.infer<typeof criteriaSchema>;
