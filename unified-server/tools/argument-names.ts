import { z } from 'zod';

const argumentName = z.string().regex(/^[\p{L}_][\p{L}\p{N}_]*$/u, 'must be one word');

export const argumentNamesSchema = z
  .strictObject({ product: argumentName.default('product'), instance: argumentName.default('instance') })
  .refine(({ product, instance }) => product !== instance, 'must be two different names')
  .prefault({});

/** What callers call the two arguments that choose a database. */
export type ArgumentNames = z.infer<typeof argumentNamesSchema>;
