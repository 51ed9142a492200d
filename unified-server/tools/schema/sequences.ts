import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { columnDenied, notDenied } from '../relations.ts';
import { readTool } from '../tool.ts';
import { bySchema, isVisible, listed, relations } from './scope.ts';

/** Every sequence as `c`, `n` and `s`, with the column that owns it as `owner (refobjid, refobjsubid, deptype)`. */
export const sequences = sql`${relations} join pg_sequence s on s.seqrelid = c.oid
  left join pg_depend owner on owner.classid = 'pg_class'::regclass and owner.objid = c.oid
    and owner.refclassid = 'pg_class'::regclass and owner.deptype in ('a', 'i')`;

/** True of one of `sequences` if it is the product's, and no part of a denied table. */
export function shownSequence(db: Database, schema?: string): Sql {
  return sql`${listed(db, schema)} and (owner.refobjid is null or ${notDenied(db, sql`owner.refobjid`)})`;
}

/** The columns that a sequence fills, as `a`: the one that owns it, and those whose default calls it. */
const filled = sql`(
  select owner.refobjid, owner.refobjsubid
  union
  select f.adrelid, f.adnum from pg_depend d join pg_attrdef f on d.classid = 'pg_attrdef'::regclass and f.oid = d.objid
  where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid) filled (relation, number)
  join pg_attribute a on a.attrelid = filled.relation and a.attnum = filled.number`;

const NOTES = {
  denied: 'A value is hidden unless the sequence is known to fill only columns that are not denied.',
  unreadable: 'To see every value: GRANT SELECT ON ALL SEQUENCES IN SCHEMA … TO this role.',
};

export const listSequences = readTool({
  name: 'list_sequences',
  description: "Sequences, with the columns that each fills and how much of its range, or a column's, is used.",
  input: bySchema,
  volatile: ['last_value', 'percent_used'],
  run: async (db, input) => {
    // A trigger or the application can put the values of a sequence that fills no column anywhere, so doubt hides them.
    const rows = await db.page(
      sql`
        select schema, name, type, fills, increment, last_value, "limit",
               round(100 * (last_value::numeric - origin) / nullif("limit"::numeric - origin, 0), 2)::float8 as percent_used,
               cycles, hidden
        from (
          select n.nspname as schema, c.relname as name, format_type(s.seqtypid, null) as type, use.fills,
                 s.seqincrement as increment, s.seqcycle as cycles, why.hidden,
                 case when why.hidden is null and (c.relpersistence = 'p' or not pg_is_in_recovery())
                      then pg_sequence_last_value(c.oid) end as last_value,
                 case when s.seqincrement > 0 then s.seqmin else s.seqmax end as origin,
                 case when s.seqincrement > 0 then least(s.seqmax, use.most) else greatest(s.seqmin, -use.most - 1) end as "limit"
          from ${sequences},
          lateral (
            select array_agg(format('%s.%I', a.attrelid::regclass, a.attname) order by a.attrelid::regclass::text, a.attnum)
                     filter (where ${isVisible(db, sql`a.attrelid`)} and a.attinhcount = 0) as fills,
                   min(case a.atttypid when 'int2'::regtype then 32767 when 'int4'::regtype then 2147483647 end)::int8 as most,
                   bool_and(${notDenied(db, sql`a.attrelid`)} and not ${columnDenied(db)}) as open
            from ${filled}) use,
          lateral (select case when ${db.policy.hasDenials} and use.open is not true then 'denied'
                               when not has_sequence_privilege(s.seqrelid, 'select, usage') then 'unreadable' end as hidden) why
          where ${shownSequence(db, input.schema)}) sequence
        order by 1, 2`,
      input,
    );
    const reasons = new Set(
      rows.objects<{ hidden: keyof typeof NOTES | null }>().flatMap(({ hidden }) => hidden ?? []),
    );
    return rows.withNote([...reasons].map((reason) => NOTES[reason]).join(' ') || undefined);
  },
});
