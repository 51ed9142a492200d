import { z } from 'zod';
import { type Sql, sql } from '../../postgres/sql.ts';
import { findRelation } from '../relations.ts';
import { readTool } from '../tool.ts';
import { columns, notNull } from './columns.ts';
import { columnNames, foreignKeys, ownKey } from './constraints.ts';
import { type Edge, type Entity, erDiagram } from './mermaid.ts';
import { chosenSchemas, listed, relations, schemaName } from './scope.ts';

const MAX_TABLES = 200;
/** More than a diagram can hold, so that it knows when it is not whole. */
const MAX_KEYS = 1000;

const KEY_MARKS = sql`(values ('p', 'PK', 1), ('f', 'FK', 2), ('u', 'UK', 3)) mark (kind, text, place)`;

/** A dot in a name is quoted, so that no two tables get the same. */
const fullName = (schema: Sql, table: Sql): Sql => sql`
  case when strpos(${schema} || ${table}, '.') = 0 then ${schema} || '.' || ${table} else format('%I.%I', ${schema}, ${table}) end`;

export const schemaDiagram = readTool({
  name: 'schema_diagram',
  description: 'A Mermaid ER diagram of `tables` and their neighbours, or else of the most connected tables.',
  input: {
    tables: z.array(z.string().min(1)).min(1).max(MAX_TABLES).optional(),
    schema: schemaName,
    limit: z.int().min(1).max(MAX_TABLES).optional().describe('Default 50'),
  },
  run: async (db, { tables, schema, limit = tables?.length ?? 50 }) => {
    const named: number[] = [];
    for (const table of tables ?? []) named.push((await findRelation(db, table, chosenSchemas(db, schema))).oid);
    const wanted = tables
      ? sql`c.oid = any(${named}::oid[])`
      : sql`c.relkind in ('r', 'p', 'f') and ${listed(db, schema)}`;

    const entities = await db.objects<Entity & { oid: number; total: number }>(sql`
      select t.oid, t.name, t.total, array(
        select json_build_object('name', a.attname, 'type', y.typname || case when y.oid <> a.atttypid then '[]' else '' end,
          'keys', array(select mark.text from ${KEY_MARKS} where exists (
            select from pg_constraint k where k.conrelid = t.oid and k.contype::text = mark.kind and a.attnum = any(k.conkey)
              and (k.contype <> 'u' or cardinality(k.conkey) = 1)) order by mark.place))
        from ${columns} join pg_type z on z.oid = a.atttypid
        join pg_type y on y.oid = case when z.typcategory = 'A' and z.typelem <> 0 then z.typelem else z.oid end
        where a.attrelid = t.oid order by a.attnum) as columns
      from (
        select c.oid, ${fullName(sql`n.nspname`, sql`c.relname`)} as name, count(*) over ()::int as total, link.count as links
        from ${relations} left join (
          select unnest(array[k.conrelid, k.confrelid]) as oid, count(*) from pg_constraint k
          where k.contype = 'f' and ${ownKey(db)} group by 1) link on link.oid = c.oid
        where ${wanted} order by links desc nulls last, name limit ${limit}) t
      order by t.links desc nulls last, t.name`);

    const drawn = sql`any(${entities.map(({ oid }) => oid)}::oid[])`;
    const edges = await db.objects<Edge>(sql`
      select ${fullName(sql`n.nspname`, sql`c.relname`)} as from, ${fullName(sql`fn.nspname`, sql`f.relname`)} as to,
             ${columnNames(sql`k.conrelid`, sql`k.conkey`)} as columns,
             exists (select from pg_attribute a where a.attrelid = c.oid and a.attnum = any(k.conkey) and not ${notNull(db)}) as optional,
             exists (select from pg_index i where i.indrelid = c.oid and i.indisunique and i.indisvalid and i.indpred is null
                       and (i.indkey::int2[])[0:i.indnkeyatts - 1] <@ k.conkey) as unique
      from ${foreignKeys}
      where ${ownKey(db)} and (k.conrelid = ${drawn} or (${tables !== undefined} and k.confrelid = ${drawn}))
      order by 1, 2, k.conname limit ${MAX_KEYS}`);

    // As JSON, each quote and line break takes two bytes.
    const diagram = erDiagram(entities, edges, db.limits.maxBytes / 2);
    const total = entities[0]?.total ?? 0;
    const truncated = diagram.truncated || total > entities.length;
    const note = truncated
      ? `Not all of the ${total} tables are drawn in full. Choose some with \`tables\`.`
      : undefined;
    return { mermaid: diagram.mermaid, truncated, note };
  },
});
