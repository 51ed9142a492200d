import { type Sql, sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { relationKind } from '../relations.ts';
import { readTool } from '../tool.ts';
import { estimatedRows, partitionTrees } from './partitions.ts';
import { bySchema, inSchemas, isTableOrView, isVisible, listed, relations } from './scope.ts';

/** The comment on an object. As a subquery it costs a fraction of `obj_description`, which is planned at each call. */
export function commentOn(catalogue: Sql, oid: Sql, column = sql`0`): Sql {
  return sql`(select description from pg_description where objoid = ${oid} and classoid = ${catalogue}::regclass and objsubid = ${column})`;
}

export const relationComment = commentOn(sql`'pg_class'`, sql`c.oid`);

export const listSchemas = readTool({
  name: 'list_schemas',
  description: "The product's schemas, with how many tables and views each holds.",
  input: paging,
  run: (db, page) =>
    db.page(
      sql`
        select n.nspname as schema, pg_get_userbyid(n.nspowner) as owner,
               (select count(*)::int from pg_class c where c.relnamespace = n.oid and ${isTableOrView} and ${listed(db)}) as tables,
               ${commentOn(sql`'pg_namespace'`, sql`n.oid`)} as comment
        from pg_namespace n where ${inSchemas(db)} order by 1`,
      page,
    ),
});

export const listTables = readTool({
  name: 'list_tables',
  description: 'Tables and views, with estimated rows. A partitioned table is listed once.',
  input: bySchema,
  volatile: ['estimated_rows'],
  run: (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, c.relname as name, ${relationKind} as kind,
               coalesce(tree.tuples, ${estimatedRows}) as estimated_rows, cardinality(tree.leaves) as partitions,
               ${relationComment} as comment
        from ${relations} left join ${partitionTrees(db)} on tree.root = c.oid
        where ${isTableOrView} and ${listed(db, input.schema)} order by 1, 2`.recurring(),
      input,
    ),
});

export const listViews = readTool({
  name: 'list_views',
  description: 'Views and materialized views, with the tables that each reads.',
  input: bySchema,
  run: (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, c.relname as name, ${relationKind} as kind,
               case when c.relkind = 'm' then c.relispopulated end as populated,
               array(select distinct d.refobjid::regclass::text
                     from pg_rewrite w join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = w.oid
                     where w.ev_class = c.oid and w.ev_type = '1' and d.refclassid = 'pg_class'::regclass
                       and d.refobjid <> c.oid and ${isVisible(db, sql`d.refobjid`)} order by 1) as reads,
               c.reloptions as options, ${relationComment} as comment
        from ${relations} where c.relkind in ('v', 'm') and ${listed(db, input.schema)} order by 1, 2`,
      input,
    ),
});
