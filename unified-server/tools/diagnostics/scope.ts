import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { quoted, type Sql, sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { findRelation, relationKind, visible } from '../relations.ts';

/** The input of a listing of tables. */
export const scopeInput = { schema: z.string().optional(), table: z.string().optional(), ...paging };

export interface Scope {
  schema?: string;
  table?: string;
}

/**
 * The tables in scope, as `root`, `schema`, `name` and `kind`, with a row for each `member`: the table itself and every
 * partition below it. Group by the first four to list a table once. It takes no locks, unlike `pg_partition_tree`.
 */
export async function tableMembers(db: Database, { schema, table }: Scope = {}): Promise<Sql> {
  const chosen =
    table === undefined
      ? sql`not c.relispartition and n.nspname = coalesce(${schema}::name, n.nspname)`
      : sql`c.oid = ${(await findRelation(db, schema === undefined ? table : `${quoted(schema)}.${table}`)).oid}::oid`;
  return sql`(
    with recursive tree as (
      select c.oid as root, n.nspname as schema, c.relname as name, ${relationKind} as kind, c.oid as member
      from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where ${visible(db)} and c.relkind in ('r', 'p', 'm') and ${chosen}
      union all
      select t.root, t.schema, t.name, t.kind, i.inhrelid
      from tree t join pg_inherits i on i.inhparent = t.member where t.kind = 'partitioned table')
    select * from tree)`;
}

/** The members that may be named: a partition can lie in a schema that is not the product's. */
export function namedMembers(db: Database, members: Sql): Sql {
  return sql`(
    select c.oid, n.nspname as schema, c.relname as name, c.relkind, c.oid = t.root as is_root,
           format('%I.%I', n.nspname, c.relname) as quoted
    from ${members} t join pg_class c on c.oid = t.member join pg_namespace n on n.oid = c.relnamespace
    where ${visible(db)})`;
}

/** To one decimal, and null where the whole is nothing. */
export function percent(part: Sql, whole: Sql): Sql {
  return sql`round(100 * (${part})::numeric / nullif((${whole})::numeric, 0), 1)::float8`;
}

/** A storage parameter of the `pg_class` row `c`, as text. */
export function storageOption(name: string): Sql {
  return sql`(select option_value from pg_options_to_table(c.reloptions) where option_name = ${name})`;
}
