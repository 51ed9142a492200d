import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { columnBody, columns, notNull, sequenceOptions } from './columns.ts';
import { shownConstraint } from './constraints.ts';
import { keyDenied } from './partitions.ts';
import { isVisible } from './scope.ts';

/** The options of a foreign table that cannot hold a credential, as `program` can. */
const PLAIN_OPTIONS = ['schema_name', 'table_name', 'format', 'header', 'delimiter', 'updatable', 'fetch_size'];

/** The CREATE SEQUENCE of the `pg_sequence` row `s`. */
export const createSequence = sql`format('CREATE SEQUENCE %s AS %s %s;', s.seqrelid::regclass, format_type(s.seqtypid, null), ${sequenceOptions})`;

/** Of the `pg_policy` row `y`. */
export const policyCommand = sql`case y.polcmd
  when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end`;

/** What follows `CREATE POLICY name ON table` for the `pg_policy` row `y`. */
export const policyBody = sql`concat_ws(' ', case when not y.polpermissive then 'AS RESTRICTIVE' end,
  'FOR', upper(${policyCommand}),
  'TO', (select string_agg(case role when 0 then 'PUBLIC' else role::regrole::text end, ', ' order by role::regrole::text) from unnest(y.polroles) role),
  'USING (' || pg_get_expr(y.polqual, y.polrelid) || ')', 'WITH CHECK (' || pg_get_expr(y.polwithcheck, y.polrelid) || ')')`;

const storageOptions = sql`' WITH (' || (
  select string_agg(format('%I = %L', option_name, option_value), ', ') from pg_options_to_table(c.reloptions)) || ')'`;

const lines = (statement: Sql, from: Sql): Sql =>
  sql`nullif(array_to_string(array(select ${statement} from ${from}), e'\n'), '')`;

const indexes = (inherits: Sql): Sql =>
  lines(
    sql`pg_get_indexdef(i.indexrelid) || ';'`,
    sql`pg_index i join pg_class x on x.oid = i.indexrelid
        where i.indrelid = c.oid and not (x.relispartition and ${inherits}) and not exists (
          select from pg_constraint where conrelid = c.oid and conindid = x.oid and contype <> 'f') order by x.relname`,
  );

const triggers = lines(
  sql`pg_get_triggerdef(g.oid) || ';' || case g.tgenabled when 'O' then '' else format(e'\nALTER TABLE %s %s TRIGGER %I;', c.oid::regclass,
        case g.tgenabled when 'D' then 'DISABLE' when 'R' then 'ENABLE REPLICA' else 'ENABLE ALWAYS' end, g.tgname) end`,
  sql`pg_trigger g where g.tgrelid = c.oid and not g.tgisinternal and g.tgparentid = 0 order by g.tgname`,
);

const keyword = sql`case c.relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' when 'f' then 'FOREIGN TABLE' else 'TABLE' end`;

const comments = lines(
  sql`format('COMMENT ON %s %s%s IS %L;', case m.objsubid when 0 then ${keyword} else 'COLUMN' end, c.oid::regclass,
             '.' || quote_ident(a.attname), m.description)`,
  sql`pg_description m left join pg_attribute a on a.attrelid = m.objoid and a.attnum = m.objsubid
      where m.objoid = c.oid and m.classoid = 'pg_class'::regclass order by m.objsubid`,
);

/** The statements that make the view or materialized view `c`. */
export const createView = sql`concat_ws(e'\n',
  format(e'CREATE %s %s%s AS\n%s%s;', ${keyword}, c.oid::regclass, ${storageOptions}, rtrim(pg_get_viewdef(c.oid), ';'),
         case when not c.relispopulated then e'\nWITH NO DATA' end),
  ${indexes(sql`false`)}, ${triggers}, ${comments})`;

/**
 * The statements that make the table `c`, in an order that runs. Where a parent cannot be seen, or the bound would show
 * values of a denied column, the table is written as one that stands alone.
 */
export function createTable(db: Database): Sql {
  const name = sql`c.oid::regclass`;
  const serials = sql`pg_depend o join pg_sequence s on s.seqrelid = o.objid
    join pg_attribute a on a.attrelid = o.refobjid and a.attnum = o.refobjsubid
    where o.classid = 'pg_class'::regclass and o.refclassid = 'pg_class'::regclass and o.refobjid = c.oid and o.deptype = 'a'
    order by a.attnum`;
  const constraints = sql`pg_constraint k
    where k.conrelid = c.oid and ${shownConstraint(db)} and (k.conislocal and k.conparentid = 0 or parents is null)`;
  const constraint = sql`format('CONSTRAINT %I %s', k.conname, pg_get_constraintdef(k.oid))`;
  // A key to the table itself may need one of its indexes first, and CREATE TABLE would drop a NOT VALID.
  const comesLater = sql`(k.contype = 'f' or not k.convalidated)`;
  const members = sql`array_to_string(
    array(select format('%I %s', a.attname, ${columnBody(db)}) from ${columns}
          where a.attrelid = c.oid and (a.attislocal or parents is null) order by a.attnum)
    || array(select ${constraint} from ${constraints} and not ${comesLater} order by k.contype <> 'p', k.conname), e',\n  ')`;
  const server = sql`(
    select format(' SERVER %I', v.srvname) || coalesce(' OPTIONS (' || (
      select string_agg(format('%I %L', option_name, option_value), ', ') from pg_options_to_table(f.ftoptions)
      where option_name = any(${PLAIN_OPTIONS}::text[])) || ')', '')
    from pg_foreign_table f join pg_foreign_server v on v.oid = f.ftserver where f.ftrelid = c.oid)`;
  const overrides = lines(
    sql`format('ALTER TABLE %s ALTER %I SET %s;', ${name}, a.attname, own.setting)`,
    sql`${columns}, lateral (
          select 'DEFAULT ' || pg_get_expr(d.adbin, d.adrelid) where a.attgenerated = ''
          union all select 'NOT NULL' where ${notNull(db)}
          except
          select unnest(array['DEFAULT ' || pg_get_expr(pd.adbin, pd.adrelid), case when pa.attnotnull then 'NOT NULL' end])
          from pg_inherits h join pg_attribute pa on pa.attrelid = h.inhparent and pa.attname = a.attname
          left join pg_attrdef pd on pd.adrelid = pa.attrelid and pd.adnum = pa.attnum where h.inhrelid = c.oid) own (setting)
        where a.attrelid = c.oid and not a.attislocal and parents is not null and own.setting is not null order by a.attnum, 1`,
  );

  return sql`(
    select concat_ws(e'\n',
      case when parents is null and inherits then '-- Written without its parent, which is out of reach or has a denied key.' end,
      case when c.relkind = 'f' then '-- Options that could hold a secret are left out.' end,
      ${lines(createSequence, serials)},
      concat('CREATE ', case c.relpersistence when 'u' then 'UNLOGGED ' end, ${keyword}, ' ', ${name},
        case when c.relispartition and parents is not null
             then concat(' PARTITION OF ', parents, e' (\n  ' || nullif(members, '') || e'\n)', ' ', pg_get_expr(c.relpartbound, c.oid))
             else concat(e' (\n  ', members, e'\n)', ' INHERITS (' || parents || ')') end,
        ' PARTITION BY ' || pg_get_partkeydef(c.oid),
        (select ' USING ' || quote_ident(amname) from pg_am where oid = c.relam and amname <> 'heap'), ${storageOptions}, ${server}, ';'),
      ${lines(sql`format('ALTER SEQUENCE %s OWNED BY %s.%I;', s.seqrelid::regclass, ${name}, a.attname)`, serials)},
      ${overrides}, ${indexes(sql`parents is not null`)},
      ${lines(sql`format('ALTER TABLE %s ADD %s;', ${name}, ${constraint})`, sql`${constraints} and ${comesLater} order by k.conname`)},
      ${triggers},
      case when c.relrowsecurity then format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', ${name}) end,
      case when c.relforcerowsecurity then format('ALTER TABLE %s FORCE ROW LEVEL SECURITY;', ${name}) end,
      ${lines(sql`format('CREATE POLICY %I ON %s %s;', y.polname, ${name}, ${policyBody})`, sql`pg_policy y where y.polrelid = c.oid order by y.polname`)},
      ${comments})
    from (select count(*) > 0 as inherits,
                 case when bool_and(${isVisible(db, sql`h.inhparent`)} and not ${keyDenied(db, sql`h.inhparent`)})
                      then string_agg(h.inhparent::regclass::text, ', ' order by h.inhseqno) end as parents
          from pg_inherits h where h.inhrelid = c.oid) family,
    lateral (select ${members} as members) body)`;
}
