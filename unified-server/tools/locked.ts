// Postgres locks a relation to measure it or to write out one of its expressions. A listing is most needed while a
// migration holds such a lock, so it looks first, and does without.
import type { Database } from '../postgres/database.ts';
import { type Sql, sql } from '../postgres/sql.ts';
import { thisDatabase } from './activity/ownership.ts';
import { visible } from './relations.ts';

const MAX_NAMED = 5;

/** A lock that is only awaited counts too, since a reader would queue behind it. ALTER SEQUENCE takes the weaker mode. */
const exclusive = sql`
  select held.oid from pg_locks l join pg_class held on held.oid = l.relation
  where l.database = ${thisDatabase}
    and (l.mode = 'AccessExclusiveLock' or held.relkind = 'S' and l.mode = 'ShareRowExclusiveLock')`;

/** Those, and the tables whose indexes or TOAST tables are among them. */
const locked = sql`
  with part as (select unnest(array[x.oid, i.indrelid]) as oid from (${exclusive}) x left join pg_index i on i.indexrelid = x.oid)
  select oid from part where oid is not null
  union all
  select d.refobjid from part join pg_depend d on (d.classid, d.objid) = ('pg_class'::regclass, part.oid)
  where d.refclassid = 'pg_class'::regclass and d.deptype = 'i' and d.refobjsubid = 0`;

/** True of the relation with this OID if opening it, or a part of it, would wait. */
export function isLocked(oid: Sql): Sql {
  return sql`${oid} in (${locked})`;
}

/** A definition that Postgres opens a table to write, or words that say why it is missing. `held` is that table's `isLocked`. */
export function unlessLocked(held: Sql, definition: Sql): Sql {
  return sql`case when ${held} then '(not shown while the table is locked)' else ${definition} end`;
}

/** The expression in a `pg_node_tree` column that belongs to the `pg_class` row `c`. */
export function expression(held: Sql, tree: Sql): Sql {
  return sql`case when ${tree} is not null then ${unlessLocked(held, sql`pg_get_expr(${tree}, c.oid)`)} end`;
}

/** Of the `pg_class` row `c`. */
export const tableLocked = isLocked(sql`c.oid`);

const lastKnown = (oids: Sql): Sql => sql`(
  select coalesce(sum(greatest(relpages, 0)), 0) * current_setting('block_size')::int8 from pg_class where oid = any(${oids}))`;

/** Sizes of the `pg_class` row `c`: measured, or as of the last VACUUM or ANALYZE where it is locked. */
const size = (measured: Sql, parts: Sql): Sql =>
  sql`case when ${tableLocked} then ${lastKnown(parts)} else ${measured} end`;
const ownIndexes = sql`array(select indexrelid from pg_index where indrelid = c.oid)`;

export const tableBytes = size(sql`pg_table_size(c.oid)`, sql`array[c.oid, c.reltoastrelid]`);
export const toastBytes = size(sql`pg_total_relation_size(nullif(c.reltoastrelid, 0))`, sql`array[c.reltoastrelid]`);
export const indexesBytes = size(sql`pg_indexes_size(c.oid)`, ownIndexes);
export const totalBytes = size(sql`pg_total_relation_size(c.oid)`, sql`array[c.oid, c.reltoastrelid] || ${ownIndexes}`);

/** The size of the indexes with these OIDs, an `oid[]`. */
export function indexBytes(oids: Sql): Sql {
  return sql`(select sum(${size(sql`pg_relation_size(c.oid)`, sql`array[c.oid]`)})::int8 from pg_class c where c.oid = any(${oids}))`;
}

export const SIZES_ARE_OLD = 'sizes are as of the last VACUUM or ANALYZE';
export const INDEXES_UNJUDGED = 'partial and expression indexes are not judged';

/** Names the product's locked tables, if it has any, and what follows for the answer. */
export async function lockNote(db: Database, ...effects: string[]): Promise<string | undefined> {
  const tables = await db.objects<{ name: string }>(sql`
    select format('%I.%I', n.nspname, c.relname) as name from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where ${tableLocked} and c.relkind in ('r', 'p', 'm') and ${visible(db)}
    order by c.relispartition, 1 limit ${MAX_NAMED + 1}`);
  if (tables.length === 0) return undefined;
  const names = tables.map(({ name }, at) => (at < MAX_NAMED ? name : 'and more')).join(', ');
  return `Locked now (see list_locks): ${names}. There, ${effects.join(', and ')}.`;
}
