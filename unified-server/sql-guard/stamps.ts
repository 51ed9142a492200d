// A stamp is a text that changes when what stands at a place is created, dropped or redefined. Asking for stamps takes a
// small part of the time of finding the facts again.
import { FIRST_USER_OID } from '../postgres/column-types.ts';
import { quoted, type Sql, sql } from '../postgres/sql.ts';
import type { Fact } from './facts.ts';
import type { Name } from './references.ts';

/** Plain SQL cannot raise an error, but it can ask for a setting that cannot exist. */
const NO_SUCH_SETTING = 'a view or function has changed, so Cutover will judge the statement again';

/** A name in one schema. */
export type Place = Required<Name>;

/** Whether this fact is of the very view or function that is named, so that a change to it changes a stamp. */
export function isStamped({ kind, name }: Name, fact: Fact): boolean {
  if (fact.name !== name) return false;
  return fact.fact === 'relation' ? kind === 'relation' : fact.fact === 'function' && kind === 'function';
}

/** Where a change could give this name other facts. A relation hides those that come after it on the path. */
export function placesOf({ kind, schema, name }: Name, facts: readonly Fact[], searchPath: readonly string[]): Place[] {
  if (schema !== undefined) return [{ kind, schema, name }];
  const relation = facts.find((fact) => fact.fact === 'relation');
  const last = relation ? searchPath.indexOf(relation.schema) : -1;
  return searchPath.slice(0, last < 0 ? undefined : last + 1).map((onPath) => ({ kind, schema: onPath, name }));
}

/** A JSON array with the stamp of each place. */
export function stampsQuery(places: readonly Place[]): Sql {
  return sql`select to_json(${stampsAt(places)})`;
}

/** Fails unless the places have these stamps, so that Postgres skips what follows it in the same write. */
export function stampsCondition(places: readonly Place[], stamps: readonly string[]): Sql {
  const same = sql`${stampsAt(places)} = ${stamps}::text[]`;
  return sql`select current_setting(case when ${same} then 'jit' else ${NO_SUCH_SETTING} end)`;
}

export function isFailedCondition(error: unknown): boolean {
  return error instanceof Error && error.message.includes(NO_SUCH_SETTING);
}

const RELATION = sql`(
  select concat_ws(' ', oid, xmin, has_schema_privilege(relnamespace, 'usage'), pg_get_viewdef(oid))
  from pg_class where place.kind = 'relation' and relname = place.name and relnamespace = to_regnamespace(place.schema))`;
const FUNCTIONS = sql`array_to_json(nullif(array(
  select concat_ws(' ', oid, xmin, has_schema_privilege(pronamespace, 'usage'),
                   case when prokind = 'f' and oid >= ${FIRST_USER_OID}::oid then pg_get_functiondef(oid) end)
  from pg_proc where place.kind = 'function' and proname = place.name and pronamespace = to_regnamespace(place.schema)
  order by oid), '{}'))`;

function stampsAt(places: readonly Place[]): Sql {
  // Postgres sets up every part of a plan, whether or not it runs.
  const functions = places.some(({ kind }) => kind === 'function') ? FUNCTIONS : sql`null`;
  return sql`array(
    select concat(${RELATION}, ${functions})
    from unnest(${places.map(({ kind }) => kind)}::text[], ${places.map(({ schema }) => quoted(schema))}::text[],
                ${places.map(({ name }) => name)}::name[]) with ordinality as place (kind, schema, name, position)
    order by position)`;
}
