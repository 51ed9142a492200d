import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { indexBytes, lockNote, SIZES_ARE_OLD, tableLocked, unlessLocked } from '../locked.ts';
import { notDenied } from '../relations.ts';
import { readTool } from '../tool.ts';
import { partitionTrees } from './partitions.ts';
import { byTable, chosen, isVisible, relations } from './scope.ts';

export const constraintKind = sql`case k.contype
  when 'p' then 'primary key' when 'f' then 'foreign key' when 'u' then 'unique' when 'c' then 'check' when 'x' then 'exclusion'
  when 'n' then 'not null' end`;

/** Of the `pg_constraint` row `k`. Postgres writes a key without opening its table. */
export const constraintDefinition = (
  held: Sql,
): Sql => sql`case when k.contype in ('p', 'f', 'u') then pg_get_constraintdef(k.oid)
  else ${unlessLocked(held, sql`pg_get_constraintdef(k.oid)`)} end`;

/** Of the `pg_index` row `i`. */
export const indexDefinition = (held: Sql): Sql => unlessLocked(held, sql`pg_get_indexdef(i.indexrelid)`);

/**
 * True of the `pg_constraint` row `k`, unless it is a valid NOT NULL, which shows with its column, a key to a denied table,
 * or one of the copies that Postgres makes of a foreign key for each partition of the table that it points to.
 */
export function shownConstraint(db: Database): Sql {
  return sql`(k.contype in ('p', 'f', 'u', 'c', 'x') or k.contype = 'n' and not k.convalidated) and ${notDenied(db, sql`k.confrelid`)}
    and (k.conparentid = 0 or k.conrelid <> (select conrelid from pg_constraint where oid = k.conparentid))`;
}

/** The names of a table's columns with these numbers, in the order of the numbers. */
export function columnNames(table: Sql, numbers: Sql): Sql {
  return sql`array(
    select attname from pg_attribute where attrelid = ${table} and attnum = any(${numbers})
    order by array_position(${numbers}, attnum))`;
}

/** Every foreign key as `k`, from the table `c` in `n` to the table `f` in `fn`. */
export const foreignKeys = sql`${relations}
  join pg_constraint k on k.conrelid = c.oid and k.contype = 'f'
  join pg_class f on f.oid = k.confrelid join pg_namespace fn on fn.oid = f.relnamespace`;

/** True of `k` if the product declared it on one of its own tables, and it points to no denied one. */
export function ownKey(db: Database): Sql {
  return sql`k.conparentid = 0 and ${isVisible(db, sql`k.conrelid`)} and ${notDenied(db, sql`k.confrelid`)}`;
}

/** True of `k` unless it is NOT ENFORCED, which came in Postgres 18. */
export function isEnforced({ version }: Database): Sql {
  return version >= 180_000 ? sql`k.conenforced` : sql`true`;
}

const action = (code: Sql): Sql => sql`case ${code}
  when 'a' then 'no action' when 'r' then 'restrict' when 'c' then 'cascade' when 'n' then 'set null' when 'd' then 'set default' end`;

export const listConstraints = readTool({
  name: 'list_constraints',
  description: 'Primary keys, foreign keys, and unique, check and exclusion constraints.',
  input: byTable,
  run: async (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, c.relname as table, k.conname as name, ${constraintKind} as kind,
               ${constraintDefinition(tableLocked)} as definition
        from ${relations} join pg_constraint k on k.conrelid = c.oid
        where ${await chosen(db, input)} and ${shownConstraint(db)} order by 1, 2, 3`,
      input,
    ),
});

export const listRelationships = readTool({
  name: 'list_relationships',
  description: 'Foreign keys: `columns` pair with `to_columns`, in order. With `table`, those from it and to it.',
  input: byTable,
  run: async (db, input) => {
    const tables = sql`(select c.oid from ${relations} where ${await chosen(db, input)})`;
    return db.page(
      sql`
        select n.nspname as schema, c.relname as table, k.conname as name,
               ${columnNames(sql`k.conrelid`, sql`k.conkey`)} as columns, fn.nspname as to_schema, f.relname as to_table,
               ${columnNames(sql`k.confrelid`, sql`k.confkey`)} as to_columns,
               ${action(sql`k.confdeltype`)} as on_delete, ${action(sql`k.confupdtype`)} as on_update
        from ${foreignKeys} where ${ownKey(db)} and (k.conrelid in ${tables} or k.confrelid in ${tables})
        order by 1, 2, 3`,
      input,
    );
  },
});

export const listIndexes = readTool({
  name: 'list_indexes',
  description: 'Indexes, with their definitions and sizes. A partitioned index is listed once.',
  input: byTable,
  volatile: ['bytes'],
  run: async (db, input) => {
    const rows = await db.page(
      sql`
        select n.nspname as schema, c.relname as table, x.relname as name, ${indexDefinition(tableLocked)} as definition,
               i.indisprimary as primary, i.indisvalid as valid, ${indexBytes(sql`coalesce(tree.leaves, array[x.oid])`)} as bytes
        from ${relations} join pg_index i on i.indrelid = c.oid join pg_class x on x.oid = i.indexrelid
        left join ${partitionTrees(db)} on tree.root = x.oid
        where ${await chosen(db, input)} order by 1, 2, 3`,
      input,
    );
    return rows.withNote(await lockNote(db, SIZES_ARE_OLD));
  },
});
