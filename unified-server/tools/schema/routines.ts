import { type Sql, sql } from '../../postgres/sql.ts';
import { tableLocked, unlessLocked } from '../locked.ts';
import { readTool } from '../tool.ts';
import { bySchema, byTable, chosen, inSchemas, isOwnWork, relations } from './scope.ts';
import { commentOn } from './tables.ts';

/** Every function and procedure that no extension brought, as `p` and `n`. */
export const routines = sql`pg_proc p join pg_namespace n on n.oid = p.pronamespace and ${isOwnWork(sql`'pg_proc'`, sql`p.oid`)}`;

export const listFunctions = readTool({
  name: 'list_functions',
  description: "Functions, procedures and aggregates, without extensions' own. `get_definition` gives a body.",
  input: bySchema,
  run: (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, p.proname as name, pg_get_function_arguments(p.oid) as arguments,
               pg_get_function_result(p.oid) as returns,
               case p.prokind when 'p' then 'procedure' when 'a' then 'aggregate' when 'w' then 'window' else 'function' end as kind,
               l.lanname as language,
               case p.provolatile when 'i' then 'immutable' when 's' then 'stable' else 'volatile' end as volatility,
               p.prosecdef as security_definer, ${commentOn(sql`'pg_proc'`, sql`p.oid`)} as comment
        from ${routines} join pg_language l on l.oid = p.prolang
        where ${inSchemas(db, input.schema)} order by 1, 2, 3`,
      input,
    ),
});

/** Of the `pg_trigger` row `g`. Postgres opens the table only to write a WHEN. */
export function triggerDefinition(held: Sql, pretty: boolean): Sql {
  const written = sql`pg_get_triggerdef(g.oid, ${pretty})`;
  return sql`case when g.tgqual is null then ${written} else ${unlessLocked(held, written)} end`;
}

export const listTriggers = readTool({
  name: 'list_triggers',
  description: 'Triggers, with when each fires, the function that it runs, and whether it is enabled.',
  input: byTable,
  run: async (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, c.relname as table, g.tgname as name, g.tgfoid::regproc::text as function,
               case g.tgenabled when 'O' then 'enabled' when 'D' then 'disabled' when 'R' then 'replica' else 'always' end as state,
               ${triggerDefinition(tableLocked, true)} as definition
        from ${relations} join pg_trigger g on g.tgrelid = c.oid and not g.tgisinternal
        where ${await chosen(db, input)} order by 1, 2, 3`,
      input,
    ),
});
