import { CutoverError } from '../../core/errors.ts';
import type { Database } from '../postgres/database.ts';
import { type Sql, sql } from '../postgres/sql.ts';
import { splitName } from '../sql-guard/policy.ts';

export interface Relation {
  oid: number;
  schema: string;
  name: string;
  kind: string;
}

/** The word for the `relkind` of the `pg_class` row `c`. */
export const relationKind = sql`case c.relkind
  when 'r' then 'table' when 'p' then 'partitioned table' when 'v' then 'view' when 'm' then 'materialized view'
  when 'f' then 'foreign table' when 'S' then 'sequence' when 'i' then 'index' when 'I' then 'index' end`;

/** The denied tables, with every table above or below them in a hierarchy, since those share their rows. */
function deniedRelations({ policy }: Database): Sql {
  const { deniedTables } = policy;
  return sql`
    with recursive family (oid, below) as (
      select c.oid, below
      from unnest(${deniedTables.map(({ schema }) => schema)}::text[], ${deniedTables.map(({ table }) => table)}::text[]) d (schema, name)
      join pg_class c on lower(c.relname::text collate "default") = d.name
      join pg_namespace n on n.oid = c.relnamespace and lower(n.nspname::text collate "default") = coalesce(d.schema, lower(n.nspname::text collate "default")),
      unnest(array[true, false]) below
      union
      select case when f.below then i.inhrelid else i.inhparent end, f.below
      from family f join pg_inherits i on f.oid = case when f.below then i.inhparent else i.inhrelid end)
    select oid from family`;
}

/** True of the `pg_class` row `c`, in the `pg_namespace` row `n`, if it is the product's and not denied. */
export function visible(db: Database): Sql {
  const owned = sql`n.nspname = any(${db.schemas}::name[])`;
  return db.policy.deniedTables.length === 0 ? owned : sql`${owned} and c.oid not in (${deniedRelations(db)})`;
}

/**
 * The product's table or view that a caller means by a name, written bare or as in SQL.
 * What is another product's, or denied, gets the answer of what does not exist.
 */
export async function findRelation(db: Database, written: string): Promise<Relation> {
  const parts = splitName(written);
  const [name, schema = null] = parts.length <= 2 ? parts.reverse() : [written];
  const [found] = await db.objects<Relation>(sql`
    select c.oid, n.nspname as schema, c.relname as name, ${relationKind} as kind
    from unnest(${[null, schema, schema?.toLowerCase() ?? null]}::name[], ${[written, name ?? '', name?.toLowerCase() ?? '']}::name[])
         with ordinality as spelling (schema, name, rank)
    join pg_class c on c.relname = spelling.name
    join pg_namespace n on n.oid = c.relnamespace and n.nspname = coalesce(spelling.schema, n.nspname)
    where ${visible(db)} and c.relkind in ('r', 'p', 'v', 'm', 'f')
    order by spelling.rank, array_position(${db.schemas}::name[], n.nspname) limit 1`);
  if (found) return found;
  throw new CutoverError(
    'not_found',
    `This product has no table or view "${written}".`,
    '`list_tables` shows what it has.',
  );
}
