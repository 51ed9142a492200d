import { type Sql, sql } from '../../postgres/sql.ts';
import { INDEXES_UNJUDGED, indexBytes, isLocked, lockNote, SIZES_ARE_OLD } from '../locked.ts';
import { joinNotes } from '../notes.ts';
import { partitionTrees } from '../schema/partitions.ts';
import { byTable } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { servesForeignKey } from './foreign-keys.ts';
import { namedMembers, tableMembers } from './scope.ts';

/** The indexes of `namedMembers`. A `pinned` one does more than speed up reads, so it is never advised away. */
function indexesOf(named: Sql): Sql {
  return sql`(
    select i.*, t.schema, t.name as table, x.relname as index, x.relkind, x.relam, x.reloptions,
           format('%I.%I', t.schema, x.relname) as quoted,
           format('drop index %s%I.%I', case when x.relkind = 'i' then 'concurrently ' end, t.schema, x.relname) as removal,
           x.relispartition or i.indisreplident or i.indisclustered
             or i.indexrelid in (select conindid from pg_constraint) as pinned
    from ${named} t join pg_index i on i.indrelid = t.oid join pg_class x on x.oid = i.indexrelid)`;
}

/** Each of these gives `indexrelid`, `schema`, `table`, `index`, `quoted`, `problem`, `detail` and `fix`. */
const subject = sql`i.indexrelid, i.schema, i.table, i.index, i.quoted`;

export function invalidIndexes(named: Sql): Sql {
  return sql`(
    select ${subject}, 'invalid' as problem,
           case when i.relkind = 'I' then 'Some partition has no valid index attached to this one.'
                else 'No query can use it. A concurrent build failed, or is still running.' end as detail,
           case when i.relkind = 'I' then format('alter index %s attach partition <the index of each such partition>', i.quoted)
                when i.index ~ '_cc(new|old)\d*$' and not i.pinned then i.removal
                else format('reindex index concurrently %s', i.quoted) end as fix
    from ${indexesOf(named)} i
    where not i.indisvalid and not exists (
      select from pg_stat_progress_create_index p where p.datname = current_database() and p.index_relid = i.indexrelid))`;
}

/** Indexes whose work another, the `keeper`, does as well. Of equals, the pinned or else the oldest is kept. */
export function coveredIndexes(named: Sql): Sql {
  return sql`(
    with shapes as materialized (
      select i.*, pg_get_expr(i.indpred, i.indrelid) as predicate,
             array(select concat_ws(' ', case i.indkey[k] when 0 then pg_get_indexdef(i.indexrelid, k + 1, false) else i.indkey[k]::text end,
                                    i.indclass[k], i.indcollation[k], i.indoption[k],
                                    (select attoptions from pg_attribute where (attrelid, attnum) = (i.indexrelid, k + 1)))
                   from generate_series(0, i.indnkeyatts - 1) k order by k) as keys,
             (i.indkey::int2[])[i.indnkeyatts:] as included,
             -- The column for NULLS NOT DISTINCT came in Postgres 15.
             case when i.indisunique then concat(i.indimmediate, to_jsonb(i) ->> 'indnullsnotdistinct') else '' end as uniqueness,
             i.relam = (select oid from pg_am where amname = 'btree') as is_btree
      from ${indexesOf(named)} i
      where i.indisvalid and i.indrelid in (select indrelid from pg_index group by 1 having count(*) > 1)
        and (i.indpred is null and i.indexprs is null or not ${isLocked(sql`i.indrelid`)}))
    select distinct on (i.indexrelid) ${subject}, case when same then 'duplicate' else 'redundant' end as problem,
           format(case when same then 'The same as %I.' else '%I starts with the same columns.' end, b.index) as detail,
           i.removal as fix, b.indexrelid as keeper
    from shapes i join shapes b on (b.indrelid, b.relam) = (i.indrelid, i.relam) and b.indexrelid <> i.indexrelid
      and b.predicate is not distinct from i.predicate,
    lateral (select i.keys = b.keys and i.included <@ b.included and i.included @> b.included and i.uniqueness = b.uniqueness
               and (i.is_btree or i.reloptions is not distinct from b.reloptions) as same) s
    where not i.pinned and case when same then b.pinned or b.indexrelid < i.indexrelid
      else i.is_btree and not i.indisunique and b.indnatts > i.indnatts
        and b.keys[1:i.indnkeyatts] = i.keys and i.included <@ b.indkey::int2[] end
    order by i.indexrelid, same desc, b.indnatts desc, b.pinned desc, b.indexrelid)`;
}

/** The index `i` itself or, if it is partitioned, the leaves of its `tree`. */
const stored = sql`coalesce(tree.leaves, array[i.indexrelid])`;
const scans = sql`(select sum(pg_stat_get_numscans(leaf))::int8 from unnest(${stored}) leaf)`;

export const indexProblems = readTool({
  name: 'index_problems',
  description: 'Invalid, duplicate, redundant and unused indexes, each with its fix.',
  input: byTable,
  volatile: ['bytes', 'scans'],
  run: async (db, input) => {
    const named = namedMembers(await tableMembers(db, input));
    // A keeper is not called unused, or following all the advice would drop both.
    const rows = await db.page(
      sql`
        with covered as materialized ${coveredIndexes(named)}, trees as materialized (select * from ${partitionTrees(db)}),
        problems as (
          select * from ${invalidIndexes(named)} invalid
          union all select ${subject}, problem, detail, fix from covered i
          union all
          select ${subject}, 'unused', case when needed then 'Never scanned, but a foreign key needs it.' else 'Never scanned.' end,
                 case when not needed then i.removal end
          from ${indexesOf(named)} i left join trees tree on tree.root = i.indexrelid,
          lateral (select exists (select from pg_constraint k where k.contype = 'f' and ${servesForeignKey}) as needed) f
          where i.indisvalid and not i.indisunique and not i.pinned and ${scans} = 0
            and i.indexrelid not in (select unnest(array[indexrelid, keeper]) from covered))
        select problem, schema, i.table, index, ${indexBytes(stored)} as bytes,
               ${scans} as scans, detail, fix
        from problems i left join trees tree on tree.root = i.indexrelid
        order by array_position('{invalid,duplicate,redundant,unused}', problem), bytes desc, 2, 3, 4`,
      input,
    );
    return rows.withNote(
      joinNotes([
        'Scans count on this server alone, since statistics were reset. Check the primary and every standby before you drop an unused index.',
        await lockNote(db, SIZES_ARE_OLD, INDEXES_UNJUDGED),
      ]),
    );
  },
});
