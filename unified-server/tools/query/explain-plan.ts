import { CutoverError } from '../../../core/errors.ts';
import type { Database, QueryOptions } from '../../postgres/database.ts';
import { identifier, quoted, sql } from '../../postgres/sql.ts';
import type { GuardedSql } from '../../sql-guard/guard.ts';
import type { Qualified } from '../../sql-guard/policy.ts';
import { type ReadStatement, readStatement } from '../../sql-guard/read.ts';
import { findExtension } from '../extensions.ts';

export interface HypotheticalIndex extends Qualified {
  columns: readonly string[];
}

export const NO_HYPOPG =
  'Hypothetical indexes need HypoPG: run `create extension hypopg`, and grant this role usage on its schema.';

/** The EXPLAIN of a caller's SELECT, through the guard. `options` are ours. */
export function guardedExplain(db: Database, statement: ReadStatement, options: string): Promise<GuardedSql> {
  if (statement.kind !== 'select')
    throw new CutoverError('invalid_arguments', 'Only a SELECT has a plan.', 'Leave out EXPLAIN.');
  return db.guard(readStatement(`explain (${options}) ${statement.text}`));
}

/** Where HypoPG is, if it is installed and this role may use it. */
export async function hypopgSchema(db: Database): Promise<string | undefined> {
  const hypopg = await findExtension(db, 'hypopg');
  return hypopg?.usable ? hypopg.schema : undefined;
}

const columnList = ({ columns }: HypotheticalIndex): string => columns.map((column) => quoted(column)).join(', ');

/** Refuses an index on columns that the caller could not select: its cost would tell of their values. */
export async function guardIndex(db: Database, index: HypotheticalIndex): Promise<void> {
  await db.guard(readStatement(`select ${columnList(index)} from ${quoted(index.schema, index.name)}`));
}

/** Makes these indexes exist for one statement. HypoPG keeps them in the session, where a rollback does not reach. */
export function withIndexes(hypopg: string, indexes: readonly HypotheticalIndex[]): QueryOptions {
  const definitions = indexes.map(
    (index) => `create index on ${quoted(index.schema, index.name)} (${columnList(index)})`,
  );
  return {
    setup: definitions.map((text) => sql`select from ${identifier(hypopg, 'hypopg_create_index')}(${text}::text)`),
    cleanup: [`select from ${quoted(hypopg, 'hypopg_reset')}()`],
  };
}
