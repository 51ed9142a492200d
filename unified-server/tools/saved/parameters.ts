import { scanSync } from 'libpg-query';
import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { ExactNumber } from '../../../core/json.ts';
import { counted } from '../../../core/words.ts';
import { type ReadStatement, readStatement } from '../../sql-guard/read.ts';

interface ParameterType {
  /** Other names for it. */
  aliases?: string[];
  expected: string;
  accepts(value: unknown): boolean;
}

const fits = (schema: z.ZodType) => (value: unknown) => schema.safeParse(value).success;
const digitsOf = (value: unknown): string =>
  typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber ? String(value) : '';

function wholeNumber(bits: number, aliases: string[]): ParameterType {
  const accepts = (value: unknown): boolean => {
    const digits = digitsOf(value);
    return /^[-+]?\d{1,19}$/.test(digits) && BigInt.asIntN(bits, BigInt(digits)) === BigInt(digits);
  };
  return { aliases, expected: `a whole number of ${bits} bits`, accepts };
}

function moment(example: string, zone: string): ParameterType {
  const form = new RegExp(`^(.{10})[T ]([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d(\\.\\d{1,6})?)?${zone}$`);
  const accepts = (value: unknown): boolean => typeof value === 'string' && isDate(value.match(form)?.[1]);
  return { expected: `a time such as ${example}`, accepts };
}

const isDate = fits(z.iso.date());
const anyJson: ParameterType = { expected: 'JSON', accepts: () => true };

/** Only forms that read the same whatever the database's DateStyle and time zone. */
const TYPES: Record<string, ParameterType> = {
  text: { aliases: ['string', 'varchar'], expected: 'a string', accepts: fits(z.string().regex(/^[^\0]*$/)) },
  integer: wholeNumber(32, ['int', 'int4']),
  bigint: wholeNumber(64, ['int8']),
  numeric: {
    aliases: ['number', 'decimal'],
    expected: 'a number',
    accepts: (value) => /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(digitsOf(value)),
  },
  boolean: { aliases: ['bool'], expected: 'true or false', accepts: fits(z.boolean()) },
  date: { expected: 'a date such as 2026-01-31', accepts: isDate },
  timestamp: moment('2026-01-31T12:00:00, without a zone', ''),
  timestamptz: moment('2026-01-31T12:00:00Z, with a zone', '(Z|[-+]\\d\\d(:?\\d\\d)?)'),
  uuid: { expected: 'a UUID', accepts: fits(z.guid()) },
  json: anyJson,
  jsonb: anyJson,
};

const typeName = z.string().transform((written, context) => {
  const [element, brackets] = split(written.toLowerCase());
  const name = Object.keys(TYPES).find((known) => known === element || TYPES[known]?.aliases?.includes(element));
  if (name) return name + brackets;
  context.addIssue({ code: 'custom', message: `must be one of ${Object.keys(TYPES).join(', ')}, with [] for a list` });
  return z.NEVER;
});

const parameter = z
  .strictObject({
    name: z.string().refine((name) => /^[\p{L}_][\p{L}\p{N}_]{0,62}$/u.test(name), 'must be one word'),
    type: typeName.describe(
      'text, integer, bigint, numeric, boolean, date, timestamp(tz), uuid, json(b); [] for a list',
    ),
    default: z.unknown().optional(),
    description: z.string().optional(),
  })
  .superRefine((declared, context) => {
    const message = declared.default === undefined ? undefined : objection(declared, declared.default);
    if (message) context.addIssue({ code: 'custom', path: ['default'], message });
  });

export interface Parameter {
  name: string;
  type: string;
  default?: unknown;
  description?: string;
}

export const parameterList = z
  .array(parameter)
  .max(100)
  .refine((list) => new Set(list.map(({ name }) => name)).size === list.length, 'two have the same name')
  .default([])
  .describe('$1, $2, … in order');

function split(type: string): [element: string, brackets: string] {
  return type.endsWith('[]') ? [type.slice(0, -2), '[]'] : [type, ''];
}

function objection({ type, default: fallback }: Parameter, value: unknown): string | undefined {
  // A null where the author expected none would quietly match no row.
  if (value === null) return fallback === null ? undefined : 'may be null only if its default is';
  const [element, brackets] = split(type);
  const { accepts, expected } = TYPES[element] as ParameterType;
  if (!brackets) return accepts(value) ? undefined : `must be ${expected}`;
  return Array.isArray(value) && value.every(accepts) ? undefined : `must be a list, each ${expected}`;
}

/** The values to bind, from those given by name or in order, and the defaults. */
export function valuesFor(parameters: readonly Parameter[], given: Record<string, unknown> | unknown[]): unknown[] {
  const named = new Map(
    Array.isArray(given)
      ? given.map((value, index) => [parameters[index]?.name ?? `$${index + 1}`, value])
      : Object.entries(given),
  );
  const problems: string[] = [];
  const values = parameters.map((declared) => {
    const value = named.has(declared.name) ? named.get(declared.name) : declared.default;
    named.delete(declared.name);
    const problem = value === undefined ? 'is required' : objection(declared, value);
    if (problem) return problems.push(`${declared.name}: ${problem}`);
    if (value === null || !declared.type.startsWith('json')) return value;
    return declared.type.endsWith('[]')
      ? (value as unknown[]).map((one) => JSON.stringify(one))
      : JSON.stringify(value);
  });
  for (const name of named.keys()) problems.push(`${name}: is not a parameter`);
  if (problems.length === 0) return values;
  const hint = `This query takes: ${parameters.map(signatureOf).join(', ') || 'no parameters'}.`;
  throw new CutoverError('invalid_arguments', problems.join('; ').slice(0, 1000), hint);
}

export function signatureOf({ name, type, default: fallback }: Parameter): string {
  return `${name}${fallback === undefined ? '' : '?'} ${type}`;
}

/**
 * The statement with each placeholder cast to its declared type. Left to infer, Postgres compares `$1 > $2` as text.
 * Text stays uncast, as a quoted literal is, so that it can meet an enum or a `citext`.
 */
export function typedStatement(text: string, parameters: readonly Parameter[]): ReadStatement {
  const statement = readStatement(text);
  const placeholders =
    statement.references.parameterCount > 0 ? scanSync(text).tokens.filter((token) => token.tokenName === 'PARAM') : [];
  const used = [...new Set(placeholders.map((token) => Number(token.text.slice(1))))].sort((one, other) => one - other);
  if (used.length !== parameters.length || used.some((number, index) => number !== index + 1)) {
    const uses = used.map((number) => `$${number}`).join(', ') || 'no placeholder';
    const message = `The SQL uses ${uses}, and \`parameters\` declares ${counted(parameters.length, 'parameter')}.`;
    throw new CutoverError('invalid_arguments', message, 'Declare one for each of $1, $2 and so on, in order.');
  }
  // The scanner counts in bytes.
  const bytes = Buffer.from(text);
  let typed = '';
  let copied = 0;
  for (const { start, end, text: placeholder } of placeholders) {
    const { type } = parameters[Number(placeholder.slice(1)) - 1] as Parameter;
    if (split(type)[0] === 'text') continue;
    typed += `${bytes.subarray(copied, start)}(${placeholder}::${type})`;
    copied = end;
  }
  return copied === 0 ? statement : readStatement(typed + bytes.subarray(copied));
}
