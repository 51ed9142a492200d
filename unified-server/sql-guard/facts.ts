import { FIRST_USER_OID } from '../postgres/column-types.ts';
import { productSchemas, SYSTEM_SCHEMAS, searchPath } from '../postgres/search-path.ts';
import { type Sql, sql } from '../postgres/sql.ts';
import { SECRET_SETTING, type Volatility } from './built-ins.ts';
import { extensionOf, type ImpliedFact, impliedFacts, PARTS_OF_TYPE } from './implied-facts.ts';
import type { Policy, Qualified } from './policy.ts';
import type { Name } from './references.ts';

export interface RelationFact extends Qualified {
  fact: 'relation';
  columns: string[];
  /** Of a view or a materialized view. */
  definition?: string;
  /** Its ancestors and descendants, where they are in another schema or the product has denials. */
  relatives: ((Qualified & { below: boolean }) | null)[];
  /** Only for the views of settings and roles: a credential is set, and this role can see it. */
  showsSecrets: boolean;
}

export interface FunctionFact extends Qualified {
  fact: 'function';
  volatility: Volatility;
  builtIn: boolean;
  extension?: string;
  language: string;
  /** Its CREATE FUNCTION, where it is the product's own and in a language that we can read. */
  definition?: string;
  ownSearchPath?: string;
}

export interface TypeFact extends Qualified {
  fact: 'type';
  extension?: string;
  /** The oids of the types that it is made of. A cast to it casts to each of them. */
  parts: string[];
  /** What it checks, and the product's own types that it is made of, as a SELECT. */
  definition?: string;
}

export type Fact = RelationFact | FunctionFact | TypeFact | ImpliedFact;

export interface Findings {
  searchPath: string[];
  /** Denials that name no table or column. Asked for only along with the search path's renewal. */
  unmatched: string[];
  /** Each with the position, from 1, of the name that it explains. */
  facts: [number, Fact][];
}

/**
 * Asks what names can mean, in one statement. Types are not inferred, so a function's name brings every overload.
 * `path` replaces the product's search path, for the body of a function that sets its own.
 */
export function findingsQuery(
  names: readonly Name[],
  policy: Policy,
  path: readonly string[] | undefined,
  renewing: boolean,
): Sql {
  const user = sql`${FIRST_USER_OID}::oid`;
  return sql`
    with recursive path as materialized (select coalesce(${path}::name[], ${searchPath(productSchemas(policy.schemas))}) as schemas),
    wanted as materialized (
      select w.position, w.kind, w.name, n.oid as namespace, n.nspname,
             coalesce(array_position(path.schemas, n.nspname), 0) as rank
      from path, unnest(${names.map(({ kind }) => kind)}::text[], ${names.map(({ schema }) => schema ?? null)}::name[],
                        ${names.map(({ name }) => name)}::name[]) with ordinality as w (kind, schema, name, position)
      cross join lateral unnest(case when w.schema is null then path.schemas || 'pg_catalog'::name else array[w.schema] end) s
      join pg_namespace n on n.nspname = s
      -- Postgres passes over a schema on the path that the role may not use.
      where w.schema is not null or has_schema_privilege(n.oid, 'usage')),
    relations as materialized (
      select distinct on (w.position) w.position, w.nspname, c.oid, c.relname, c.relkind, c.reltype
      from wanted w join pg_class c on c.relname = w.name and c.relnamespace = w.namespace
      where w.kind = 'relation' order by w.position, w.rank),
    types as materialized (
      -- A call with one argument may be a cast.
      select w.position, w.nspname, t.oid, t.typname, t.typbasetype, t.typelem, t.typrelid, t.typarray
      from wanted w join pg_type t on t.typname = w.name and t.typnamespace = w.namespace
      where w.kind = 'type' or (w.kind in ('function', 'field', 'keyword') and t.typrelid = 0)),
    casts as materialized (
      select castsource, casttarget, castfunc, castcontext from pg_cast where oid >= ${user} and castfunc <> 0),
    -- The planner may put an operator's commutator or negator in its place.
    operators (position, oid) as (
      select w.position, o.oid from wanted w join pg_operator o on o.oprname = w.name and o.oprnamespace = w.namespace
      where w.kind = 'operator' and o.oid >= ${user}
      union
      select named.position, unnest(array[o.oprcom, o.oprnegate]) from operators named join pg_operator o on o.oid = named.oid),
    called as materialized (
      select w.position, p.oid from wanted w join pg_proc p on p.proname = w.name and p.pronamespace = w.namespace
      where p.prokind <> 'p' and (w.kind in ('function', 'keyword') or (
        w.kind = 'field' and p.pronargs > 0 and p.pronargs - p.pronargdefaults <= 1 and p.proargtypes[0] <> 'internal'::regtype))
      union all
      select named.position, o.oprcode from operators named join pg_operator o on o.oid = named.oid),
    -- The catalogue calls every aggregate immutable, whatever it is made of.
    invoked as materialized (
      select position, oid from called
      union
      select c.position, unnest(array[a.aggtransfn, a.aggfinalfn, a.aggcombinefn, a.aggmtransfn, a.aggminvtransfn, a.aggmfinalfn]::oid[])
      from called c join pg_aggregate a on a.aggfnoid = c.oid where c.oid >= ${user}),
    run as (
      table invoked
      union
      select t.position, k.castfunc from types t join casts k on k.casttarget in (t.oid, t.typarray)),
    facts (position, fact) as (
      select r.position, jsonb_build_object(
        'fact', 'relation', 'schema', r.nspname, 'name', r.relname,
        'columns', array(select attname from pg_attribute where attrelid = r.oid and attnum > 0 and not attisdropped),
        'definition', case when r.relkind in ('v', 'm') and r.nspname !~ ${SYSTEM_SCHEMAS} then pg_get_viewdef(r.oid) end,
        'relatives', array(
          with recursive family (oid, below) as (
            select r.oid, below from unnest(array[true, false]) below
            union
            select kin.oid, f.below from family f, lateral (
              select inhrelid as oid from pg_inherits where f.below and inhparent = f.oid
              union all
              select inhparent from pg_inherits where not f.below and inhrelid = f.oid) kin)
          select (select jsonb_build_object('schema', n.nspname, 'name', c.relname, 'below', f.below)
                  from pg_class c join pg_namespace n on n.oid = c.relnamespace
                  where c.oid = f.oid and (n.nspname <> r.nspname or ${policy.hasDenials})) as relative
          from family f where f.oid <> r.oid),
        'showsSecrets', case when r.relname = 'pg_settings'
          then exists (select from pg_settings where name ~* ${SECRET_SETTING} and setting not in ('', '(disabled)'))
          when r.relname in ('pg_roles', 'pg_user')
          then exists (select from pg_roles, unnest(rolconfig) setting where split_part(setting, '=', 1) ~* ${SECRET_SETTING})
          else false end)
      from relations r
      union all
      (${impliedFacts()})
      union all
      select t.position, jsonb_build_object(
        'fact', 'type', 'schema', t.nspname, 'name', t.typname, 'extension', ${extensionOf(sql`'pg_type'::regclass`, sql`t.oid`)},
        'parts', array(${PARTS_OF_TYPE}),
        'definition', case when t.oid >= ${user} then 'select ' || (
          select string_agg(part, ', ') from (
            select pg_get_expr(conbin, 0) from pg_constraint where contypid = t.oid
            union
            select 'null::' || format_type(inner_type, null) from (${PARTS_OF_TYPE})
              inner_types (inner_type) where inner_type >= ${user} and inner_type <> t.oid) parts (part)) end)
      from types t
      union
      select run.position, (
        select jsonb_build_object(
          'fact', 'function', 'schema', n.nspname, 'name', p.proname, 'volatility', p.provolatile, 'builtIn', p.oid < ${user},
          'extension', x.extension, 'language', case when p.prokind = 'a' then 'aggregate' else l.lanname end,
          'definition', case when p.oid >= ${user} and p.prokind = 'f' and l.lanname in ('sql', 'plpgsql')
                              and (x.extension is null or p.provolatile <> 'i') then pg_get_functiondef(p.oid) end,
          'ownSearchPath', (select substr(setting, 13) from unnest(p.proconfig) setting where setting like 'search\_path=%'))
        from pg_proc p join pg_namespace n on n.oid = p.pronamespace join pg_language l on l.oid = p.prolang,
             lateral (select case when p.oid >= ${user} then ${extensionOf(sql`'pg_proc'::regclass`, sql`p.oid`)} end) x (extension)
        where p.oid = run.oid)
      from run where run.oid <> 0)
    select jsonb_build_object(
      'searchPath', (select schemas from path), 'unmatched', ${unmatchedDenials(policy, renewing)},
      'facts', array(select jsonb_build_array(position, jsonb_strip_nulls(fact)) from facts order by position))`;
}

function unmatchedDenials({ deniedTables, deniedColumns }: Policy, wanted: boolean): Sql {
  const denials = wanted ? [...deniedTables.map((denial) => ({ ...denial, column: null })), ...deniedColumns] : [];
  const [schemas, tables, columns] = (['schema', 'table', 'column'] as const).map((part) =>
    denials.map((denial) => denial[part]),
  );
  return sql`array(
    select concat_ws('.', d.schema, d.name, d.column_name)
    from unnest(${schemas}::text[], ${tables}::text[], ${columns}::text[]) d (schema, name, column_name)
    where not exists (
      select from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where ${sameName(sql`c.relname`, sql`d.name`)} and (d.schema is null or ${sameName(sql`n.nspname`, sql`d.schema`)})
        and (d.column_name is null or exists (
          select from pg_attribute a where a.attrelid = c.oid and ${sameName(sql`a.attname`, sql`d.column_name`)}))))`;
}

/** A database's `lower` may know only ASCII, so other letters are taken to match. */
function sameName(actual: Sql, lowered: Sql): Sql {
  const key = (name: Sql): Sql => sql`regexp_replace(lower(${name}::text collate "C"), '[^ -~]', '?', 'g')`;
  return sql`${key(actual)} = ${key(lowered)}`;
}
