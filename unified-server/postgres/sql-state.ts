import pg from 'pg';
import { CutoverError } from '../../core/errors.ts';

export const INSUFFICIENT_PRIVILEGE = '42501';

/** The SQLSTATE behind a failure, if Postgres caused it. */
export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof CutoverError && error.cause instanceof pg.DatabaseError ? error.cause.code : undefined;
}
