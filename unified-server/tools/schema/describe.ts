import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { tableName } from '../inputs.ts';
import { expression, tableLocked, unlessLocked } from '../locked.ts';
import { columnDenied, noSuchRelation, relationNamed } from '../relations.ts';
import { readTool } from '../tool.ts';
import { columns, notNull } from './columns.ts';
import { constraintDefinition, constraintKind, indexDefinition, ownKey, shownConstraint } from './constraints.ts';
import { estimatedRows, partitionTrees } from './partitions.ts';
import { triggerDefinition } from './routines.ts';
import { chosenSchemas, isVisible, schemaName } from './scope.ts';
import { commentOn, relationComment } from './tables.ts';

/** Thousands of tables can point to one. `list_relationships` has them all. */
const MAX_REFERENCES = 100;
const held = sql`state.locked`;

interface Found {
  description: object;
  in_hierarchy: boolean;
}

/** Of the `pg_class` row `c`. Null where it is off. */
export const rowSecurity = sql`case when c.relrowsecurity then case when c.relforcerowsecurity then 'forced' else 'enabled' end end`;

export const describeTable = readTool({
  name: 'describe_table',
  description: 'The columns, constraints, indexes and triggers of a table or view, and the tables that refer to it.',
  input: { table: tableName, schema: schemaName },
  volatile: ['estimated_rows'],
  run: async (db, { table, schema }) => {
    const describe = async (inHierarchy: boolean) =>
      (await db.objects<Found>(description(db, table, schema, inHierarchy)))[0];
    // Few tables have parents or partitions, and Postgres would set up those parts of the plan for all.
    const plain = await describe(false);
    const found = plain?.in_hierarchy ? await describe(true) : plain;
    if (!found) throw noSuchRelation(table);
    return found.description;
  },
});

function hierarchyOf(db: Database): Sql {
  return sql`
    'estimated_rows', coalesce(
      case when c.relkind = 'p' then (select tuples from ${partitionTrees(db)} where root = c.oid) end, ${estimatedRows})::text,
    'partition_key', case when c.relkind = 'p' then ${unlessLocked(held, sql`pg_get_partkeydef(c.oid)`)} end,
    'parents', (select json_agg(h.inhparent::regclass order by h.inhseqno) from pg_inherits h
                where h.inhrelid = c.oid and ${isVisible(db, sql`h.inhparent`)})`;
}

function description(db: Database, table: string, schema: string | undefined, inHierarchy: boolean): Sql {
  // `confrelid` has no index, so the keys that point here are found through `pg_depend`.
  return sql`
      select json_strip_nulls(json_build_object(
        'schema', r.schema, 'name', r.name, 'kind', r.kind, 'owner', pg_get_userbyid(c.relowner), 'comment', ${relationComment},
        'row_security', ${rowSecurity}, ${inHierarchy ? hierarchyOf(db) : sql`'estimated_rows', (${estimatedRows})::text`},
        'columns', array(
          select json_build_object(
            'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod), 'nullable', not ${notNull(db)},
            case a.attgenerated when '' then 'default' else 'generated' end, ${expression(held, sql`d.adbin`)},
            'identity', case a.attidentity when 'a' then 'always' when 'd' then 'by default' end,
            'denied', nullif(${columnDenied(db)}, false),
            'comment', ${commentOn(sql`'pg_class'`, sql`a.attrelid`, sql`a.attnum`)})
          from ${columns} where a.attrelid = c.oid order by a.attnum),
        'constraints', array(
          select json_build_object('name', k.conname, 'kind', ${constraintKind}, 'definition', ${constraintDefinition(held)})
          from pg_constraint k where k.conrelid = c.oid and ${shownConstraint(db)} order by k.conname),
        'indexes', array(
          select ${indexDefinition(held)} || case when indisvalid then '' else ' -- invalid' end
          from pg_index i where indrelid = c.oid order by 1),
        'triggers', (
          select json_agg(${triggerDefinition(held, false)} || case tgenabled when 'D' then ' -- disabled' else '' end order by tgname)
          from pg_trigger g where tgrelid = c.oid and not tgisinternal),
        'referenced_by', incoming.tables[:${MAX_REFERENCES}],
        'note', case when cardinality(incoming.tables) > ${MAX_REFERENCES} then 'More tables refer to it: see list_relationships.' end
      )) as description,
      c.relkind = 'p' or exists (select from pg_inherits where inhrelid = c.oid) as in_hierarchy
      from (${relationNamed(db, table, chosenSchemas(db, schema))}) r join pg_class c on c.oid = r.oid,
      lateral (select ${tableLocked} as locked offset 0) state,
      lateral (select array_agg(distinct k.conrelid::regclass::text order by k.conrelid::regclass::text) as tables
               from pg_depend x join pg_constraint k on (x.classid, x.objid) = ('pg_constraint'::regclass, k.oid)
               where (x.refclassid, x.refobjid) = ('pg_class'::regclass, c.oid) and k.confrelid = c.oid and ${ownKey(db)}) incoming`.recurring();
}
