import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { SYSTEM_SCHEMAS } from '../../postgres/search-path.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { sqlStateOf } from '../../postgres/sql-state.ts';
import { paging, tableName } from '../inputs.ts';
import { findRelation, notDenied } from '../relations.ts';

const LOCK_WAIT_MS = 1000;
const LOCK_NOT_AVAILABLE = '55P03';

export const schemaName = z.string().min(1).optional();
export const bySchema = { schema: schemaName, ...paging };
export const byTable = { table: tableName.optional(), ...bySchema };

export interface Filter {
  schema?: string;
  table?: string;
}

/** Every relation, as `c` and `n`. */
export const relations = sql`pg_class c join pg_namespace n on n.oid = c.relnamespace`;
export const isTableOrView = sql`c.relkind in ('r', 'p', 'v', 'm', 'f')`;

/** The schemas that a call is about. Another product's gets the answer of one that does not exist. */
export function chosenSchemas(db: Database, schema: string | undefined): readonly string[] {
  if (schema === undefined) return db.schemas;
  if (db.schemas.includes(schema)) return [schema];
  throw new CutoverError('not_found', `This product has no schema "${schema}".`, '`list_schemas` shows what it has.');
}

/** True of the `pg_namespace` row `n`. */
export function inSchemas(db: Database, schema?: string): Sql {
  return sql`n.nspname = any(${chosenSchemas(db, schema)}::name[])`;
}

/** True of the `pg_namespace` row `n` if it is Postgres's own. */
export const inSystemSchema = sql`n.nspname ~ ${SYSTEM_SCHEMAS}`;

/** True if the relation with this OID is the product's and not denied. */
export function isVisible(db: Database, oid: Sql): Sql {
  return sql`(exists (
    select from pg_class vc join pg_namespace vn on vn.oid = vc.relnamespace
    where vc.oid = ${oid} and vn.nspname = any(${db.schemas}::name[])) and ${notDenied(db, oid)})`;
}

/** True of `c` and `n` if the relation gets a line of its own. A partition does only where its parent cannot be seen. */
export function listed(db: Database, schema?: string): Sql {
  return sql`${inSchemas(db, schema)} and ${notDenied(db, sql`c.oid`)} and (not c.relispartition or c.oid not in (
    select h.inhrelid from pg_inherits h where ${isVisible(db, sql`h.inhparent`)}))`;
}

/** True of `c` and `n` for the table that a call names, or else for every listed relation. */
export async function chosen(db: Database, { schema, table }: Filter): Promise<Sql> {
  if (table === undefined) return listed(db, schema);
  const { oid } = await findRelation(db, table, chosenSchemas(db, schema));
  return sql`c.oid = ${oid}::oid`;
}

/** True of an object unless an extension brought it, or it is a mere part of another, as a range's constructor is. */
export function isOwnWork(catalogue: Sql, oid: Sql): Sql {
  return sql`not exists (
    select from pg_depend x
    where x.classid = ${catalogue}::regclass and x.objid = ${oid} and x.objsubid = 0 and x.deptype in ('e', 'i'))`;
}

/**
 * Runs a query that writes definitions, with a schema before every name but those of `schema`. They must be whole, so
 * a lock that stays is an error. The filter holds no column, so it is evaluated once, before any row. The settings end
 * with the transaction.
 */
export async function readDefinitions<Row>(db: Database, query: Sql, schema?: string): Promise<Row[]> {
  try {
    return await db.objects<Row>(sql`
      select * from (${query} offset 0) qualified
      where (select set_config('search_path', concat_ws(', ', quote_ident(${schema}::text), 'pg_temp'), true)
                 || set_config('lock_timeout', ${LOCK_WAIT_MS}::text, true)) is not null`);
  } catch (error) {
    if (sqlStateOf(error) !== LOCK_NOT_AVAILABLE) throw error;
    const message = 'A table is locked, and Postgres cannot write its definition meanwhile.';
    throw new CutoverError('timeout', message, '`list_locks` shows who holds it. Call again once it is free.');
  }
}
