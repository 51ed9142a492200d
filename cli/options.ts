import { z } from 'zod';
import { CutoverError } from '../core/errors.ts';

export const wholeNumber = z.string().regex(/^\d+$/, 'must be a whole number').transform(Number);

/** Validates a command's options, and names the flag that is wrong. */
export function parseOptions<Schema extends z.ZodType>(schema: Schema, options: unknown): z.output<Schema> {
  const parsed = schema.safeParse(options);
  if (parsed.success) return parsed.data;
  const flagOf = (key: PropertyKey = ''): string => `--${String(key).replace(/[A-Z]/g, '-$&').toLowerCase()}`;
  const problems = parsed.error.issues.map(({ path, message }) => `${flagOf(path[0])}: ${message}`);
  throw new CutoverError('invalid_arguments', problems.join('\n'), 'Add --help to see the options.');
}
