import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { tableLocked } from '../locked.ts';
import { joinNotes } from '../notes.ts';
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

/**
 * How much of its range each sequence has `used`, in percent: up to its own limit or that of a column that it fills,
 * whichever comes first. `unread` says why there is no value, and `denied` that the value must not be shown.
 * `widening` holds the statements that make its columns bigint.
 */
export function sequenceUse(db: Database, schema?: string): Sql {
  const own = sql`${isVisible(db, sql`a.attrelid`)} and a.attinhcount = 0`;
  // A trigger or the application can put the values of a sequence that fills no column anywhere, so doubt hides them.
  return sql`(
    select *, round(100 * (last_value::numeric - origin) / nullif("limit"::numeric - origin, 0), 2)::float8 as used,
           cycles and "limit" in (seqmin, seqmax) as wraps
    from (
      select n.nspname as schema, c.relname as name, format_type(s.seqtypid, null) as type, use.fills, use.widening,
             s.seqincrement as increment, s.seqcycle as cycles, s.seqmin, s.seqmax, why.unread,
             ${db.policy.hasDenials} and use.open is not true as denied,
             case when why.unread is null then pg_sequence_last_value(c.oid) end as last_value,
             case when s.seqincrement > 0 then greatest(s.seqmin, least(s.seqstart, 0))
                  else least(s.seqmax, greatest(s.seqstart, 0)) end as origin,
             case when s.seqincrement > 0 then least(s.seqmax, use.most) else greatest(s.seqmin, -use.most - 1) end as "limit"
      from ${sequences},
      lateral (
        select array_agg(format('%s.%I', a.attrelid::regclass, a.attname) order by a.attrelid::regclass::text, a.attnum)
                 filter (where ${own}) as fills,
               string_agg(format('alter table %s alter column %I type bigint; ', target.name, a.attname), '' order by target.name, a.attnum)
                 filter (where ${own} and range.most is not null) as widening,
               min(range.most)::int8 as most, bool_and(${notDenied(db, sql`a.attrelid`)} and not ${columnDenied(db)}) as open
        from ${filled} join pg_type t on t.oid = a.atttypid,
        lateral (select (pg_identify_object('pg_class'::regclass, a.attrelid, 0)).identity as name) target,
        lateral (select case coalesce(nullif(t.typbasetype, 0), t.oid)
                          when 'int2'::regtype then 32767 when 'int4'::regtype then 2147483647 end as most) range) use,
      lateral (select case when not has_sequence_privilege(s.seqrelid, 'select, usage') then 'unreadable'
                           when c.relpersistence = 'u' and pg_is_in_recovery() then 'unlogged'
                           when ${tableLocked} then 'locked' end as unread) why
      where ${shownSequence(db, schema)} offset 0) sequence)`;
}

/** Why a sequence has no value in an answer. */
export const SEQUENCE_NOTES = {
  denied: 'A value is hidden unless the sequence is known to fill only columns that are not denied.',
  unreadable: 'This role cannot read some sequences: GRANT SELECT ON ALL SEQUENCES IN SCHEMA … TO it.',
  unlogged: 'A standby cannot read an unlogged sequence.',
  locked: 'A sequence that is locked now was not read.',
};

export const listSequences = readTool({
  name: 'list_sequences',
  description: "Sequences, with the columns that each fills and how much of its range, or a column's, is used.",
  input: bySchema,
  volatile: ['last_value', 'percent_used'],
  run: async (db, input) => {
    const rows = await db.page(
      sql`
        select schema, name, type, fills, increment, case when not denied then last_value end as last_value, "limit",
               case when not denied then used end as percent_used, cycles, case when denied then 'denied' else unread end as hidden
        from ${sequenceUse(db, input.schema)} s order by 1, 2`,
      input,
    );
    const reasons = rows
      .objects<{ hidden: keyof typeof SEQUENCE_NOTES | null }>()
      .flatMap(({ hidden }) => hidden ?? []);
    return rows.withNote(joinNotes([...new Set(reasons)].map((reason) => SEQUENCE_NOTES[reason])));
  },
});
