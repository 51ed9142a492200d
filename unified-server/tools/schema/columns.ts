import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';

/** Every live column as `a`, with its default as `d`. */
export const columns = sql`(select * from pg_attribute where attnum > 0 and not attisdropped) a
  left join pg_attrdef d on d.adrelid = a.attrelid and d.adnum = a.attnum`;

/** The type of `a`, with its collation where that is not the type's own. */
export const columnType = sql`concat_ws(' COLLATE ', format_type(a.atttypid, a.atttypmod),
  case when a.attcollation <> 0 then
    (select a.attcollation::regcollation from pg_type ct where ct.oid = a.atttypid and ct.typcollation <> a.attcollation) end)`;

/** True if `a` holds no null. From Postgres 18, `attnotnull` is also set by a NOT NULL that older rows may break. */
export function notNull({ version }: Database): Sql {
  if (version < 180_000) return sql`a.attnotnull`;
  return sql`(a.attnotnull and not exists (
    select from pg_constraint where conrelid = a.attrelid and contype = 'n' and not convalidated and a.attnum = any(conkey)))`;
}

/** The options of the `pg_sequence` row `s`, but for its type. */
export const sequenceOptions = sql`format('START WITH %s INCREMENT BY %s MINVALUE %s MAXVALUE %s CACHE %s%s',
  s.seqstart, s.seqincrement, s.seqmin, s.seqmax, s.seqcache, case when s.seqcycle then ' CYCLE' end)`;

/** What follows the name of one of `columns` in a CREATE TABLE. */
export const columnBody = (db: Database): Sql => sql`concat_ws(' ', ${columnType},
  case when a.attidentity <> '' then
         format('GENERATED %s AS IDENTITY', case a.attidentity when 'a' then 'ALWAYS' else 'BY DEFAULT' end) || coalesce((
           select format(' (%s)', ${sequenceOptions}) from pg_depend o join pg_sequence s on s.seqrelid = o.objid
           where o.classid = 'pg_class'::regclass and o.refclassid = 'pg_class'::regclass and o.refobjid = a.attrelid
             and o.refobjsubid = a.attnum and o.deptype = 'i'), '')
       when a.attgenerated <> '' then
         format('GENERATED ALWAYS AS (%s) %s', pg_get_expr(d.adbin, d.adrelid), case a.attgenerated when 's' then 'STORED' else 'VIRTUAL' end)
       else 'DEFAULT ' || pg_get_expr(d.adbin, d.adrelid) end,
  case when ${notNull(db)} then 'NOT NULL' end)`;
