import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { isLocked, lockNote, SIZES_ARE_OLD, totalBytes, unlessLocked } from '../locked.ts';
import { joinNotes } from '../notes.ts';
import { columnDenied } from '../relations.ts';
import { readTool } from '../tool.ts';
import { byTable, chosen, inSchemas, isVisible, relations } from './scope.ts';

/**
 * The product's leaves below each partitioned table or index, at any level, as `tree (root, leaves, tuples)`.
 * Unlike `pg_partition_tree` it takes no lock, so a listing does not wait for a migration.
 */
export function partitionTrees(db: Database): Sql {
  return sql`(
    select above.oid::oid as root, array_agg(c.oid) as leaves, sum(c.reltuples::int8) filter (where c.reltuples >= 0)::int8 as tuples
    from ${relations}, pg_partition_ancestors(c.oid) above (oid)
    where c.relispartition and c.relkind not in ('p', 'I') and above.oid <> c.oid and ${inSchemas(db)} group by 1) tree`;
}

/**
 * Of the `pg_class` row `c` itself. Null until it has been analysed. A partitioned table's own figure counts a
 * neighbour's partitions too, so take that from `partitionTrees`.
 */
export const estimatedRows = sql`case when c.reltuples >= 0 and c.relkind not in ('v', 'p') then c.reltuples::int8 end`;

/** True of a partitioned table whose key reads a denied column. The bounds of its partitions are then values of it. */
export function keyDenied(db: Database, table: Sql): Sql {
  if (db.policy.deniedColumns.length === 0) return sql`false`;
  // Postgres makes each column that the key reads an internal part of the table. Attribute 0 is the whole row.
  return sql`exists (
    select from pg_partitioned_table pt join pg_attribute a on a.attrelid = pt.partrelid
    where pt.partrelid = ${table} and ${columnDenied(db)} and (pt.partexprs::text like '%:varattno 0 %' or exists (
      select from pg_depend d
      where (d.classid, d.objid, d.objsubid, d.deptype) = ('pg_class'::regclass, a.attrelid, a.attnum, 'i'))))`;
}

export const listPartitions = readTool({
  name: 'list_partitions',
  description: 'The partitions of partitioned tables, at every level, with their bounds, rows and sizes.',
  input: byTable,
  volatile: ['estimated_rows', 'bytes'],
  run: async (db, input) => {
    const rows = await db.page(
      sql`
        with recursive below (oid, parent, hidden) as (
          select c.oid, null::oid, false from ${relations} where c.relkind = 'p' and ${await chosen(db, input)}
          union all
          select h.inhrelid, b.oid, b.hidden or ${keyDenied(db, sql`b.oid`)}
          from below b join pg_inherits h on h.inhparent = b.oid where ${isVisible(db, sql`h.inhrelid`)})
        select n.nspname as schema, c.relname as name, b.parent::regclass::text as parent,
               ${unlessLocked(isLocked(sql`b.parent`), sql`pg_get_partkeydef(b.parent)`)} as key,
               case when not b.hidden then pg_get_expr(c.relpartbound, 0) end as bound,
               case when not b.hidden then coalesce(tree.tuples, ${estimatedRows}) end as estimated_rows,
               case when not b.hidden and c.relkind = 'r' then ${totalBytes} end as bytes
        from ${relations} join below b on b.oid = c.oid left join ${partitionTrees(db)} on tree.root = c.oid
        where b.parent is not null order by 3, 1, 2`,
      input,
    );
    const hides = rows.objects<{ bound: string | null }>().some(({ bound }) => bound === null);
    return rows.withNote(
      joinNotes([
        hides && 'Bounds and figures are hidden where the key reads a denied column.',
        await lockNote(db, SIZES_ARE_OLD),
      ]),
    );
  },
});
