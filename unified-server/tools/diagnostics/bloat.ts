import { SYSTEM_SCHEMAS } from '../../postgres/search-path.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { byTable } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { percent, storageOption, tableMembers } from './scope.ts';

const block = sql`current_setting('block_size')::int8`;

/**
 * Compares the pages that a table or B-tree has with those that its rows would fill, by the manual's page layout.
 * A page has a 24-byte header, and a B-tree page 16 bytes more. An item takes a 4-byte pointer, a header of 23 bytes
 * and a null bitmap (8 bytes in an index), and its data; the last two are each padded to 8.
 */
function bloat(members: Sql): Sql {
  return sql`
    with members as materialized (select * from ${members} t),
    widths as materialized (
      select c.oid, a.attnum, (1 - s.null_frac) * s.avg_width as width, s.null_frac > 0 as has_nulls
      from pg_stats s join pg_namespace n on n.nspname = s.schemaname
      join pg_class c on (c.relnamespace, c.relname) = (n.oid, s.tablename)
      join pg_attribute a on (a.attrelid, a.attname) = (c.oid, s.attname)
      where not s.inherited and s.schemaname !~ ${SYSTEM_SCHEMAS}),
    fields as (
      select t.schema, t.name, null::oid as index, t.member as stored, t.member as source, a.attnum
      from members t join pg_attribute a on a.attrelid = t.member and a.attnum > 0 and not a.attisdropped
      union all
      -- An expression has its statistics under the index, and a plain column under the table.
      select t.schema, t.name, coalesce(case when t.member <> t.root then (
               select top.indexrelid from pg_partition_ancestors(i.indexrelid) above (oid)
               join pg_index top on top.indexrelid = above.oid and top.indrelid = t.root) end, i.indexrelid),
             i.indexrelid, case k.attnum when 0 then i.indexrelid else t.member end,
             coalesce(nullif(k.attnum, 0), k.position)::int2
      from members t join pg_index i on i.indrelid = t.member and i.indisvalid,
           unnest(i.indkey) with ordinality k (attnum, position)),
    items as (
      select f.schema, f.name, f.index, f.stored, count(w.width) = count(*) as known,
             4 + 8 * ceil(sum(w.width) / 8) + case when f.index is not null then 8
               else 8 * ceil((23 + case when bool_or(w.has_nulls) then ceil(count(*) / 8.0) else 0 end) / 8) end as bytes
      from fields f left join widths w on (w.oid, w.attnum) = (f.source, f.attnum) group by 1, 2, 3, 4),
    pages as (
      select i.schema, i.name, i.index, c.relpages as used, (i.index is not null)::int + case
               when c.reltuples = 0 then 0
               when c.reltuples > 0 and i.known then ceil(c.reltuples / greatest(1, floor(
                 (${block} - case when i.index is null then 24 else 40 end)
                 * coalesce(${storageOption('fillfactor')}::numeric, case when i.index is null then 100 else 90 end) / 100 / i.bytes)))
             end as needed
      from items i join pg_class c on c.oid = i.stored left join pg_am am on am.oid = c.relam
      where c.relkind not in ('p', 'I') and am.amname in ('heap', 'btree')),
    sums as (
      select p.schema, p.name, x.relname as index, x.relnamespace::regnamespace as index_schema,
             sum(p.used) * ${block} as bytes,
             sum(greatest(p.used - p.needed, 0)) filter (where p.needed is not null)::int8 * ${block} as wasted
      from pages p left join pg_class x on x.oid = p.index group by 1, 2, 3, 4)
    select schema, name as table, index, bytes::int8, wasted as wasted_bytes,
           ${percent(sql`wasted`, sql`bytes`)} as wasted_percent,
           case when wasted < greatest(0.3 * bytes, 1024 * 1024) or wasted is null then null
                when index is null then format('vacuum full %I.%I', schema, name)
                else format('reindex index concurrently %s.%I', index_schema, index) end as fix
    from sums`;
}

export const estimateBloat = readTool({
  name: 'estimate_bloat',
  description: 'Wasted space in tables and B-tree indexes, estimated from statistics, worst first.',
  input: byTable,
  volatile: ['bytes', 'wasted_bytes', 'wasted_percent', 'fix'],
  run: async (db, input) => {
    const figures = bloat(await tableMembers(db, input));
    const rows = await db.page(
      sql`${figures} order by wasted desc nulls last, 1, 2, 3 nulls first, index_schema`,
      input,
    );
    return rows.withNote(
      'As of the last ANALYZE; null where there was none, or this role cannot read a column or every row. VACUUM FULL blocks reads and writes while it runs.',
    );
  },
});
