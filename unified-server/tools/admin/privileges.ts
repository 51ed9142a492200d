import pg from 'pg';
import { CutoverError } from '../../../core/errors.ts';

const INSUFFICIENT_PRIVILEGE = '42501';

export const OWNER_HINT =
  "The role in the product's `url` must own the table, or have MAINTAIN on it (Postgres 17 and later).";

/** Says how to get the privilege, if the command fails for the lack of one. */
export async function needing<Result>(hint: string, command: Promise<Result>): Promise<Result> {
  try {
    return await command;
  } catch (error) {
    const cause = error instanceof CutoverError ? error.cause : undefined;
    if (!(cause instanceof pg.DatabaseError) || cause.code !== INSUFFICIENT_PRIVILEGE) throw error;
    throw new CutoverError('sql_error', cause.message, hint, { cause });
  }
}
