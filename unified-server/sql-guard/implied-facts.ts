import { FIRST_USER_OID } from '../postgres/column-types.ts';
import { type Sql, sql } from '../postgres/sql.ts';
import type { Qualified } from './policy.ts';
import type { Occasion } from './syntax.ts';

/** A function or type that Postgres may use for a value that a name brings, though no SQL names it. */
export interface ImpliedFact extends Qualified {
  fact: 'implied';
  kind: 'function' | 'type';
  when: Occasion;
  definition?: undefined;
}

export const extensionOf = (catalogue: Sql, oid: Sql): Sql => sql`(
  select e.extname from pg_depend d join pg_extension e on e.oid = d.refobjid
  where d.classid = ${catalogue} and d.objid = ${oid} and d.deptype = 'e' limit 1)`;

/** The types that the row `t` of `pg_type` is directly made of. */
export const PARTS_OF_TYPE = sql`
  select t.typbasetype where t.typbasetype <> 0 union select t.typelem where t.typelem <> 0
  union select atttypid from pg_attribute where attrelid = t.typrelid and attnum > 0 and not attisdropped
  union select unnest(array[rngsubtype, rngtypid]) from pg_range where t.oid in (rngtypid, rngmultitypid)`;

/** Rows of a position and an `ImpliedFact`, from the `relations`, `types`, `casts` and `invoked` of `findingsQuery`. */
export function impliedFacts(): Sql {
  const user = sql`${FIRST_USER_OID}::oid`;
  return sql`
    with recursive hooks as materialized (
      select h.type, h.occasion, p.pronamespace, p.proname from (
        -- Every statement has built-in types, so a cast from one waits for its target.
        select case when castsource < ${user} and casttarget >= ${user} then casttarget else castsource end, castfunc,
               unnest(array[
                 case when castcontext = 'i' then 'operation'
                      when castcontext = 'a' and casttarget = 'bool'::regtype then 'condition'
                      when castcontext = 'a' then 'assignment' end,
                 case when casttarget = 'json'::regtype then 'json' end,
                 'cast to ' || casttarget])
        from casts
        union all
        -- Sorting, grouping, joining and comparing arrays or rows all go by these two methods.
        select c.opcintype, member.oid, 'operation' from pg_opclass c join pg_am m on m.oid = c.opcmethod, lateral (
          select amproc::oid from pg_amproc where amprocfamily = c.opcfamily
          union select o.oprcode from pg_amop a join pg_operator o on o.oid = a.amopopr where a.amopfamily = c.opcfamily
        ) member (oid)
        where c.oid >= ${user} and m.amname in ('btree', 'hash') and (c.opcdefault or c.opcintype >= ${user})
          and ${extensionOf(sql`'pg_opclass'::regclass`, sql`c.oid`)} is null
      ) h (type, oid, occasion) join pg_proc p on p.oid = h.oid
      -- An extension's immutable functions would pass anyway.
      where h.occasion is not null
        and (p.provolatile <> 'i' or ${extensionOf(sql`'pg_proc'::regclass`, sql`p.oid`)} is null)),
    signatures as materialized (
      select i.position, type from invoked i join pg_proc p on p.oid = i.oid,
        unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]) || p.prorettype) type
      where i.oid >= ${user} and type >= ${user}),
    held (position, type) as (
      select * from (
        select position, reltype from relations union select position, oid from types union table signatures
      ) brought where exists (select from hooks)
      union
      select h.position, part.type from held h join pg_type t on t.oid = h.type,
        lateral (${PARTS_OF_TYPE} union select t.typarray) part (type))
    select position, jsonb_build_object('fact', 'implied', 'kind', kind, 'schema', n.nspname, 'name', name, 'when', occasion)
    from (
      select h.position, 'function', k.pronamespace, k.proname, k.occasion from held h join hooks k on k.type = h.type
      union
      -- Arguments and results are checked against their types. A table's rows were checked when they were written.
      select s.position, 'type', t.typnamespace, t.typname, 'operation' from signatures s join pg_type t on t.oid = s.type
      where t.typtype not in ('e', 'p') and (t.typtype <> 'b' or t.typelem >= ${user})
        and not exists (select from pg_class where oid = t.typrelid and relkind <> 'c')
    ) found (position, kind, namespace, name, occasion) join pg_namespace n on n.oid = namespace`;
}
