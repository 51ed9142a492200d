import { FIRST_USER_OID } from '../postgres/column-types.ts';
import { type Sql, sql } from '../postgres/sql.ts';
import type { Fact } from './facts.ts';
import type { Name } from './references.ts';

/** Whether this fact is of the very view or function that is named, so that a change to it changes the name's stamp. */
export function isStamped({ kind, name }: Name, fact: Fact): boolean {
  if (fact.name !== name) return false;
  return fact.fact === 'relation' ? kind === 'relation' : fact.fact === 'function' && kind === 'function';
}

/**
 * A JSON array with a text for each name, which changes when a relation or function that the name can mean is created,
 * dropped or redefined. It takes a fifth of the time of finding the facts again.
 */
export function stampsQuery(names: readonly Name[], searchPath: readonly string[]): Sql {
  return sql`
    select to_json(array(
      select array(
        select concat_ws(' ', c.oid, c.xmin, r.xmin, pg_get_viewdef(r.ev_class))
        from (select oid, xmin from pg_class where w.kind = 'relation' and relname = w.name and relnamespace = any(w.namespaces)
              order by array_position(w.namespaces, relnamespace) limit 1) c
        left join pg_rewrite r on r.ev_class = c.oid and r.rulename = '_RETURN'
        union all
        select concat_ws(' ', p.oid, p.xmin,
                         case when p.prokind = 'f' and p.oid >= ${FIRST_USER_OID}::oid then pg_get_functiondef(p.oid) end)
        from pg_proc p where w.kind = 'function' and p.proname = w.name and p.pronamespace = any(w.namespaces))::text
      from (
        select kind, name, position, array(
          select n.oid
          from unnest(case when schema is null then ${searchPath}::name[] else array[schema] end) with ordinality as s (name, rank)
          join pg_namespace n on n.nspname = s.name
          where schema is not null or has_schema_privilege(n.oid, 'usage') order by s.rank
        ) as namespaces
        from unnest(${names.map(({ kind }) => kind)}::text[], ${names.map(({ schema }) => schema ?? null)}::name[],
                    ${names.map(({ name }) => name)}::name[]) with ordinality as named (kind, schema, name, position)
        offset 0) w
      order by w.position))`;
}
