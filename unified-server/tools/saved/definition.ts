import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { type Parameter, parameterList, typedStatement } from './parameters.ts';

const MAX_BYTES = 64 * 1024;

export interface SavedQuery {
  product: string;
  /** A token's name. */
  owner: string;
  name: string;
  description?: string;
  sql: string;
  parameters: Parameter[];
  shared: boolean;
}

/** The rule for tokens' names too. Without a slash in either, `owner/name` has one reading. */
export const savedName = z
  .string()
  .trim()
  .normalize()
  .refine((name) => /^[^\p{C}/]{1,100}$/u.test(name), 'must be 1 to 100 characters, without "/" or control characters');

/** What an author writes, in a call or in a file. */
export const definition = {
  name: savedName,
  sql: z.string(),
  description: z
    .string()
    .max(1000)
    .refine((text) => !text.includes('\0'), 'holds a NUL')
    .optional(),
  parameters: parameterList,
  shared: z.boolean().optional(),
};

/** Throws unless the query is fit to be saved. The guard judges it again on every run. */
export async function checkDefinition(db: Database, query: SavedQuery): Promise<void> {
  if (Buffer.byteLength(JSON.stringify(query)) > MAX_BYTES) {
    const message = `The saved query is larger than the limit of ${MAX_BYTES} bytes.`;
    throw new CutoverError('too_large', message, 'Pass long lists as parameters when it runs.');
  }
  await db.guard(typedStatement(query.sql, query.parameters));
}
