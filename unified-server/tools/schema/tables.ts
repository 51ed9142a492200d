import { z } from 'zod';
import { sql } from '../../postgres/sql.ts';
import { paging, tableName } from '../inputs.ts';
import { findRelation, relationKind, visible } from '../relations.ts';
import { readTool } from '../tool.ts';

const isListed = sql`c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition`;

export const listSchemas = readTool({
  name: 'list_schemas',
  description: "The product's schemas, with how many tables and views each holds.",
  input: paging,
  run: (db, page) =>
    db.page(
      sql`
        select n.nspname as schema, pg_get_userbyid(n.nspowner) as owner,
               (select count(*)::int from pg_class c where c.relnamespace = n.oid and ${isListed} and ${visible(db)}) as tables,
               obj_description(n.oid, 'pg_namespace') as comment
        from pg_namespace n where n.nspname = any(${db.schemas}::name[]) order by 1`,
      page,
    ),
});

export const listTables = readTool({
  name: 'list_tables',
  description: 'Tables and views, with estimated rows. A partitioned table is listed once.',
  input: { schema: z.string().optional(), ...paging },
  volatile: ['estimated_rows'],
  run: (db, { schema, ...page }) =>
    db.page(
      sql`
        select n.nspname as schema, c.relname as name, ${relationKind} as kind,
               case when c.reltuples >= 0 then c.reltuples::int8 end as estimated_rows, d.description as comment
        from pg_class c join pg_namespace n on n.oid = c.relnamespace
        left join pg_description d on (d.objoid, d.classoid, d.objsubid) = (c.oid, 'pg_class'::regclass, 0)
        where ${visible(db)} and ${isListed} and n.nspname = coalesce(${schema}::name, n.nspname)
        order by 1, 2`,
      page,
    ),
});

export const describeTable = readTool({
  name: 'describe_table',
  description: 'The columns, constraints and indexes of a table or view.',
  input: { table: tableName },
  run: async (db, { table }) => {
    const { oid, ...relation } = await findRelation(db, table);
    const [details] = await db.objects<object>(sql`
      select obj_description(${oid}::oid, 'pg_class') as comment,
        array(select json_strip_nulls(json_build_object(
                'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod), 'nullable', not a.attnotnull,
                'default', pg_get_expr(d.adbin, d.adrelid), 'comment', col_description(a.attrelid, a.attnum)))
              from pg_attribute a left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
              where a.attrelid = ${oid}::oid and a.attnum > 0 and not a.attisdropped order by a.attnum) as columns,
        array(select json_build_object('name', conname, 'definition', pg_get_constraintdef(oid))
              from pg_constraint where conrelid = ${oid}::oid and contype <> 'n' order by conname) as constraints,
        array(select pg_get_indexdef(indexrelid) from pg_index where indrelid = ${oid}::oid order by 1) as indexes`);
    return { ...relation, ...details };
  },
});
