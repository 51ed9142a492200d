import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { relationKind } from '../relations.ts';
import { chosen, type Filter, isVisible, relations } from '../schema/scope.ts';

/**
 * The tables in scope, as `root`, `schema`, `name` and `kind`, with a row for each `member`: the table itself and every
 * partition of the product's below it.
 * Group by the first four to list a table once. It takes no locks, unlike `pg_partition_tree`.
 */
export async function tableMembers(db: Database, filter: Filter = {}): Promise<Sql> {
  return sql`(
    with recursive tree as (
      select c.oid as root, n.nspname as schema, c.relname as name, ${relationKind} as kind, c.oid as member
      from ${relations} where c.relkind in ('r', 'p', 'm') and ${await chosen(db, filter)}
      union all
      select t.root, t.schema, t.name, t.kind, i.inhrelid
      from tree t join pg_inherits i on i.inhparent = t.member
      where t.kind = 'partitioned table' and ${isVisible(db, sql`i.inhrelid`)})
    select * from tree)`;
}

/** Each of `tableMembers` under its own name. */
export function namedMembers(members: Sql): Sql {
  return sql`(
    select c.oid, n.nspname as schema, c.relname as name, c.relkind, c.oid = t.root as is_root,
           format('%I.%I', n.nspname, c.relname) as quoted
    from ${relations} join ${members} t on t.member = c.oid)`;
}

/** To one decimal, and null where the whole is nothing. */
export function percent(part: Sql, whole: Sql): Sql {
  return sql`round(100 * (${part})::numeric / nullif((${whole})::numeric, 0), 1)::float8`;
}

/** A storage parameter of the `pg_class` row `c`, as text. */
export function storageOption(name: string): Sql {
  return sql`(select option_value from pg_options_to_table(c.reloptions) where option_name = ${name})`;
}
