import { z } from 'zod';
import { digestOf } from '../../core/digest.ts';
import { errorCodes } from '../../core/errors.ts';
import { plainName } from '../../core/names.ts';
import { sqlTraits } from './sql-traits.ts';

export const MAX_WAIVERS = 1000;
export const differenceKinds = ['values', 'order', 'row_count', 'format'] as const;

export const words = z
  .string({ error: ({ input }) => (input === undefined ? 'is required' : undefined) })
  .trim()
  .min(1, 'must not be empty');
const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((given: z.input<Item> | z.input<Item>[]) => [given].flat(), z.array(item).min(1));

export const timeZone = z.string().refine((zone) => {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: zone }));
  } catch {
    return false;
  }
}, 'must be a time zone, such as UTC or Europe/Lisbon');

export const expiry = z.union([z.iso.date(), z.iso.datetime({ offset: true })], 'must be a date, such as 2027-04-01');

const calls = z.strictObject({
  tool: words.optional(),
  shape: oneOrMore(words).optional(),
  call: oneOrMore(words).optional(),
  has: z.enum(sqlTraits).optional(),
});

const sides = [z.enum(['rows', 'error']), z.strictObject({ error: words })] as const;
const refusal = z.strictObject({ refusal: z.enum(Object.keys(errorCodes)) });

const cells = z.union(
  [
    z.strictObject({ loss: words, timeZone: timeZone.default('UTC') }),
    z.strictObject({ columns: z.array(z.string()).min(1) }),
    z.strictObject({ columns: z.array(z.string()).min(1), legacy: z.json(), candidate: z.json() }),
  ],
  'must be {loss, timeZone}, {columns} or {columns, legacy, candidate}',
);

const fields = z.strictObject({
  name: plainName,
  owner: words,
  reason: words,
  expires: expiry,
  calls: calls.default({}),
  legacy: z.union(sides, 'must be rows, error or {error: TEXT}').optional(),
  candidate: z.union([...sides, refusal], 'must be rows, error, {error: TEXT} or {refusal: CODE}').optional(),
  difference: oneOrMore(z.enum(differenceKinds)).optional(),
  cells: cells.optional(),
});

export type Waiver = z.output<typeof fields>;
export type WrittenWaiver = z.input<typeof fields>;

export const waiverSchema = fields.superRefine((waiver, context) => {
  const message = flawOf(waiver);
  if (message) context.addIssue({ code: 'custom', message });
});

function flawOf({ calls, legacy, candidate, difference, cells }: Waiver): string | undefined {
  if (Object.keys(calls).length === 0 && !(cells && 'loss' in cells))
    return 'covers every call. Give `calls` a tool, shape, call or has';
  if (cells) return legacy || candidate || difference ? 'has `cells`, so it takes no other prediction' : undefined;
  const refuses = typeof candidate === 'object' && 'refusal' in candidate;
  if (!candidate || (!legacy && !refuses)) return 'predicts nothing. Give `legacy` and `candidate`, or `cells`';
  if (legacy === 'rows' && candidate === 'rows') {
    if (!difference) return 'predicts nothing. Say how the rows differ with `difference`, or use `cells`';
    return calls.shape || calls.call ? undefined : 'covers any rows. Give `calls` a shape or call, or use `cells`';
  }
  if (difference) return 'has `difference`, which needs `rows` on both sides';
  if (legacy && legacy !== 'rows' && candidate !== 'rows') return 'has both sides fail, which needs no waiver';
  if ((legacy === 'error' || candidate === 'error') && !calls.call)
    return 'covers any error. Write {error: TEXT}, or give `calls` a call';
  return undefined;
}

/** A date without a time means the start of that day, in UTC. */
export function expiresAt({ expires }: Pick<Waiver, 'expires'>): number {
  return Date.parse(expires);
}

export function inForce(waivers: readonly Waiver[], now: number): Waiver[] {
  return waivers.filter((waiver) => expiresAt(waiver) > now);
}

/** How an event names a waiver. */
export function citation(waiver: Waiver): { name: string; expires: string } {
  return { name: waiver.name, expires: new Date(expiresAt(waiver)).toISOString() };
}

/** Of what the waivers do. Renewing one, or handing it to another owner, leaves it as it is. */
export function rulesDigest(waivers: readonly Waiver[]): string {
  return digestOf(waivers.map(({ owner: _, reason: _reason, expires: _expires, ...rule }) => digestOf(rule)).sort());
}
