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

/** The named tables as `(oid, position)`, with every table above or below them in a hierarchy, since those share their rows. */
function families(tables: readonly { schema: string | null; table: string }[]): Sql {
  return sql`
    with recursive family (oid, position, below) as (
      select c.oid, d.position, below
      from unnest(${tables.map(({ schema }) => schema)}::text[], ${tables.map(({ table }) => table)}::text[])
           with ordinality as d (schema, name, position)
      join pg_class c on ${folded(sql`c.relname`)} = d.name
      join pg_namespace n on n.oid = c.relnamespace and (d.schema is null or ${folded(sql`n.nspname`)} = d.schema),
      unnest(array[true, false]) below
      union
      select case when f.below then i.inhrelid else i.inhparent end, f.position, f.below
      from family f join pg_inherits i on f.oid = case when f.below then i.inhparent else i.inhrelid end)
    select oid, position from family`;
}

/** In lower case. A name's own collation would fold only ASCII. */
export function folded(text: Sql): Sql {
  return sql`lower(${text}::text collate "default")`;
}

/** True of the relation with this OID, in whatever schema, unless it is denied. */
export function notDenied({ policy }: Database, oid: Sql): Sql {
  if (policy.deniedTables.length === 0) return sql`true`;
  return sql`${oid} not in (select oid from (${families(policy.deniedTables)}) denied)`;
}

/** True of the `pg_attribute` row `a` if the column is denied. */
export function columnDenied({ policy: { deniedColumns } }: Database): Sql {
  if (deniedColumns.length === 0) return sql`false`;
  return sql`((a.attrelid, ${folded(sql`a.attname`)}) in (
    select oid, (${deniedColumns.map(({ column }) => column)}::text[])[position] from (${families(deniedColumns)}) denied))`;
}

/** True of the `pg_class` row `c`, in the `pg_namespace` row `n`, if it is the product's and not denied. */
export function visible(db: Database): Sql {
  return sql`n.nspname = any(${db.schemas}::name[]) and ${notDenied(db, sql`c.oid`)}`;
}

/** The OIDs of a table or an index, and of all its partitions. */
export function withPartitions(oid: number): Sql {
  return sql`select ${oid}::oid union select relid::oid from pg_catalog.pg_partition_tree(${oid}::oid)`;
}

/**
 * The ways to read a name that is written bare or as in SQL, as the table `spelling (schema, name, rank)`.
 * A null schema is any, and the lowest rank is the likeliest.
 */
export function spellings(written: string): Sql {
  const parts = splitName(written);
  const [name = '', schema = null] = parts.length <= 2 ? parts.reverse() : [written];
  return sql`
    unnest(${[null, schema, schema?.toLowerCase() ?? null]}::name[], ${[written, name, name.toLowerCase()]}::name[])
    with ordinality as spelling (schema, name, rank)`;
}

/** A query for the `Relation` that `findRelation` gives, to build on where a second round trip would cost too much. */
export function relationNamed(db: Database, written: string, schemas = db.schemas): Sql {
  return sql`
    select c.oid, n.nspname as schema, c.relname as name, ${relationKind} as kind
    from ${spellings(written)}
    join pg_class c on c.relname = spelling.name
    join pg_namespace n on n.oid = c.relnamespace and n.nspname = coalesce(spelling.schema, n.nspname)
    where n.nspname = any(${schemas}::name[]) and ${notDenied(db, sql`c.oid`)} and c.relkind in ('r', 'p', 'v', 'm', 'f')
    order by spelling.rank, array_position(${db.schemas}::name[], n.nspname) limit 1`;
}

export function noSuchRelation(written: string): CutoverError {
  const message = `This product has no table or view "${written}".`;
  return new CutoverError('not_found', message, '`list_tables` shows what it has.');
}

/**
 * The product's table or view that a caller means by a name, written bare or as in SQL.
 * What is another product's, or denied, gets the answer of what does not exist.
 */
export async function findRelation(db: Database, written: string, schemas = db.schemas): Promise<Relation> {
  const [found] = await db.objects<Relation>(relationNamed(db, written, schemas));
  if (found) return found;
  throw noSuchRelation(written);
}
