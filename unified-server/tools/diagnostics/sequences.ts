import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { visible } from '../relations.ts';
import { percent } from './scope.ts';

/**
 * How much of its range each sequence has `used`, in percent: up to its own limit or that of a column that it fills,
 * whichever comes first. It is null where the sequence is not `readable`, or was never called.
 */
export function sequenceUse(db: Database): Sql {
  return sql`(
    with fills as (
      select objid as sequence, refobjid as relation, refobjsubid as attnum from pg_depend
      where classid = 'pg_class'::regclass and refclassid = 'pg_class'::regclass and deptype in ('a', 'i') and refobjsubid > 0
      union
      select d.refobjid, f.adrelid, f.adnum from pg_depend d join pg_attrdef f on f.oid = d.objid
      where d.classid = 'pg_attrdef'::regclass and d.refclassid = 'pg_class'::regclass),
    columns as (
      select f.sequence, format('%I.%I', n.nspname, c.relname) as table, a.attname, ${visible(db)} as shown,
             case coalesce(nullif(t.typbasetype, 0), t.oid) when 'int2'::regtype then 32767 when 'int4'::regtype then 2147483647 end as most
      from fills f join pg_class c on c.oid = f.relation and not c.relispartition join pg_namespace n on n.oid = c.relnamespace
      join pg_attribute a on (a.attrelid, a.attnum) = (c.oid, f.attnum) join pg_type t on t.oid = a.atttypid)
    select format('%I.%I', n.nspname, c.relname) as sequence, k.table, k.attname, k.most is not null as narrow, readable,
           case when s.seqincrement > 0 then 'maxvalue' else 'minvalue' end as limit_name,
           case when readable then ${percent(sql`pg_sequence_last_value(c.oid)::numeric - origin`, sql`bound::numeric - origin`)} end as used
    from pg_sequence s join pg_class c on c.oid = s.seqrelid join pg_namespace n on n.oid = c.relnamespace
    left join columns k on k.sequence = c.oid,
    lateral (select case when s.seqincrement > 0 then least(s.seqmax, k.most) else greatest(s.seqmin, -1 - k.most) end as bound,
                    case when s.seqincrement > 0 then greatest(s.seqmin, least(s.seqstart, 0))
                         else least(s.seqmax, greatest(s.seqstart, 0)) end as origin,
                    has_sequence_privilege(s.seqrelid, 'select, usage')
                      and not (c.relpersistence = 'u' and pg_is_in_recovery()) as readable) l
    where ${visible(db)} and k.shown is not false and not (s.seqcycle and bound in (s.seqmin, s.seqmax)))`;
}
