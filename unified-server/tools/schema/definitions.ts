import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { spellings } from '../relations.ts';
import { readTool } from '../tool.ts';
import { createSequence, createTable, createView } from './create-table.ts';
import { namedObjects, type ObjectKind, objectKind } from './objects.ts';
import { chosenSchemas, readDefinitions, schemaName } from './scope.ts';
import { typeBody } from './user-types.ts';

/** Overloads, or triggers of one name on many tables. */
const MAX_DEFINITIONS = 100;

const routineOption = (name: Sql, routine: Sql): Sql => sql`(
  select format('%s = %s.%I', ${name}, pronamespace::regnamespace, proname) from pg_proc where oid = ${routine})`;

/** The statement that makes the `pg_proc` row `p`. Postgres writes none for an aggregate. */
export const createRoutine = sql`case when p.prokind <> 'a' then rtrim(pg_get_functiondef(p.oid), e'\n') || ';' else (
  select format('CREATE AGGREGATE %s.%I(%s) (%s);', p.pronamespace::regnamespace, p.proname,
    coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
    concat_ws(', ', ${routineOption(sql`'SFUNC'`, sql`aggtransfn`)}, 'STYPE = ' || format_type(aggtranstype, null),
      'INITCOND = ' || quote_literal(agginitval), ${routineOption(sql`'FINALFUNC'`, sql`aggfinalfn`)},
      case when aggfinalextra then 'FINALFUNC_EXTRA' end, ${routineOption(sql`'COMBINEFUNC'`, sql`aggcombinefn`)},
      ${routineOption(sql`'SERIALFUNC'`, sql`aggserialfn`)}, ${routineOption(sql`'DESERIALFUNC'`, sql`aggdeserialfn`)},
      ${routineOption(sql`'MSFUNC'`, sql`aggmtransfn`)}, ${routineOption(sql`'MINVFUNC'`, sql`aggminvtransfn`)},
      'MSTYPE = ' || format_type(nullif(aggmtranstype, 0), null), 'MINITCOND = ' || quote_literal(aggminitval),
      ${routineOption(sql`'MFINALFUNC'`, sql`aggmfinalfn`)}, case when aggmfinalextra then 'MFINALFUNC_EXTRA' end,
      case p.proparallel when 's' then 'PARALLEL = SAFE' when 'r' then 'PARALLEL = RESTRICTED' end,
      case when aggkind = 'h' then 'HYPOTHETICAL' end))
  from pg_aggregate where aggfnoid = p.oid) end`;

/** For each kind, a query for the statements that make the object with this OID. */
const WRITERS: Record<ObjectKind, (oid: Sql, db: Database) => Sql> = {
  table: (oid, db) => sql`select ${createTable(db)} from pg_class c where c.oid = ${oid}`,
  view: (oid) => sql`select ${createView} from pg_class c where c.oid = ${oid}`,
  function: (oid) => sql`select ${createRoutine} from pg_proc p where p.oid = ${oid}`,
  index: (oid) => sql`select pg_get_indexdef(${oid}) || ';'`,
  trigger: (oid) => sql`select pg_get_triggerdef(${oid}) || ';'`,
  sequence: (oid) => sql`select ${createSequence} from pg_sequence s where s.seqrelid = ${oid}`,
  type: (oid) => sql`
    select format('CREATE %s %s AS %s;', case t.typtype when 'd' then 'DOMAIN' else 'TYPE' end, t.oid::regtype, ${typeBody})
    from pg_type t where t.oid = ${oid}`,
};

interface Found {
  family: ObjectKind;
  oid: number;
  kind: string;
  schema: string;
  name: string;
  table: string | null;
}

export const getDefinition = readTool({
  name: 'get_definition',
  description: 'The SQL that creates each object of this name, every overload included.',
  input: {
    name: z.string().min(1).describe('name or schema.name'),
    kind: objectKind.optional(),
    schema: schemaName,
    table: z.string().optional().describe("A trigger's"),
  },
  run: async (db, { name, kind, schema, table }) => {
    const found = await db.objects<Found>(sql`
      select family, oid, kind, schema, name, "table" from (
        select object.*, rank() over (order by spelling.rank) as place from ${spellings(name)}
        join ${namedObjects(db, schema)} on object.name = spelling.name and object.schema = coalesce(spelling.schema, object.schema)
        where family = any(${kind ? [kind] : objectKind.options}::text[]) and object.schema = any(${chosenSchemas(db, schema)}::name[])
          and (${table}::name is null or "table" = ${table}::name)) spelt
      where place = 1
      order by array_position(${db.schemas}::name[], schema), array_position(${objectKind.options}::text[], family), "table",
               case family when 'function' then pg_get_function_identity_arguments(oid) end
      limit ${MAX_DEFINITIONS + 1}`);
    if (found.length === 0) {
      const message = `This product has no ${kind ?? 'object'} "${name}".`;
      throw new CutoverError('not_found', message, '`search_objects` finds one by a part of its name.');
    }
    const definitions = [];
    for (const { family, oid, table, ...object } of found.slice(0, MAX_DEFINITIONS)) {
      const query = sql`select (${WRITERS[family](sql`${oid}::oid`, db)}) as definition`;
      const [written] = await readDefinitions<{ definition: string }>(db, query);
      definitions.push({ ...object, table: table ?? undefined, ...written });
    }
    return { definitions, truncated: found.length > MAX_DEFINITIONS };
  },
});
