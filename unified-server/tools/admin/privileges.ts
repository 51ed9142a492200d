import { CutoverError, messageOf } from '../../../core/errors.ts';
import { INSUFFICIENT_PRIVILEGE, sqlStateOf } from '../../postgres/sql-state.ts';

export const OWNER_HINT =
  "The role in the product's `url` must own the table, or have MAINTAIN on it (Postgres 17 and later).";

/** Says how to get the privilege, if the command fails for the lack of one. */
export async function needing<Result>(hint: string, command: Promise<Result>): Promise<Result> {
  try {
    return await command;
  } catch (error) {
    if (sqlStateOf(error) !== INSUFFICIENT_PRIVILEGE) throw error;
    throw new CutoverError('sql_error', messageOf(error), hint, { cause: error });
  }
}
