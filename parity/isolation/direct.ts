import pg from 'pg';
import type { Target } from './subject.ts';

const GRACE_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 5000;

/** Runs one statement under the product's search path. */
export type Read = <Row extends unknown[] = unknown[]>(sql: string, values?: unknown[]) => Promise<Row[]>;

/** Local, like everything we set, since a pooler may hand the session to someone else. */
const SET_PATH = `
  select set_config('search_path', coalesce(string_agg(quote_ident(nspname), ',' order by array_position($1, nspname::text)), ''), true)
  from pg_catalog.pg_namespace
  where nspname::text = any($1::text[]) or ('*' = any($1) and nspname !~ '^(pg_|information_schema$)')`;

/**
 * Reads a database over a connection of the harness's own. It is closed at once, so that checking a hundred products
 * does not hold a hundred connections.
 */
export async function directly<Result>(target: Target, use: (read: Read) => Promise<Result>): Promise<Result> {
  const client = await target.connect({
    application_name: 'cutover-isolation',
    query_timeout: STATEMENT_TIMEOUT_MS + GRACE_MS,
  });
  const read: Read = async <Row extends unknown[]>(text: string, values?: unknown[]) => {
    await client.query(`begin read only; set local statement_timeout = ${STATEMENT_TIMEOUT_MS}`);
    try {
      await client.query(SET_PATH, [target.schemas]);
      return (await client.query<Row>({ text, values, rowMode: 'array' })).rows;
    } finally {
      await client.query('rollback');
    }
  };
  try {
    return await use(read);
  } finally {
    await client.end();
  }
}

/** Turns a statement that Postgres rejects into `undefined`. A table may be dropped or locked at any moment. */
export function unlessRejected(thrown: unknown): undefined {
  if (thrown instanceof pg.DatabaseError && thrown.severity !== 'FATAL') return undefined;
  throw thrown;
}
