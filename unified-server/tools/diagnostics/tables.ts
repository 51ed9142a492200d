import { sql } from '../../postgres/sql.ts';
import { indexesBytes, lockNote, SIZES_ARE_OLD, tableBytes, toastBytes } from '../locked.ts';
import { byTable } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { percent, tableMembers } from './scope.ts';

export const tableStats = readTool({
  name: 'table_stats',
  description: 'Rows, scans and writes per table, largest first.',
  input: byTable,
  volatile: ['live_rows', 'dead_rows', 'seq_scans', 'seq_rows', 'index_scans', 'inserts', 'updates', 'hot', 'deletes'],
  run: async (db, input) =>
    db.page(
      sql`
        select t.schema, t.name as table, sum(s.n_live_tup)::int8 as live_rows, sum(s.n_dead_tup)::int8 as dead_rows,
               sum(s.seq_scan)::int8 as seq_scans, sum(s.seq_tup_read)::int8 as seq_rows,
               sum(s.idx_scan)::int8 as index_scans, sum(s.n_tup_ins)::int8 as inserts,
               sum(s.n_tup_upd)::int8 as updates, sum(s.n_tup_hot_upd)::int8 as hot, sum(s.n_tup_del)::int8 as deletes
        from ${await tableMembers(db, input)} t join pg_class c on c.oid = t.member
        left join pg_stat_all_tables s on s.relid = c.oid and c.relkind <> 'p'
        group by 1, 2 order by live_rows desc nulls last, 1, 2`,
      input,
    ),
});

export const storageSizes = readTool({
  name: 'storage_sizes',
  description: 'Disk use per table, largest first.',
  input: byTable,
  volatile: ['total', 'total_bytes', 'table_bytes', 'index_bytes', 'toast_bytes'],
  run: async (db, input) => {
    const rows = await db.page(
      sql`
        select schema, name as table, kind, pg_size_pretty(stored + indexes) as total,
               (stored + indexes)::int8 as total_bytes, (stored - toast)::int8 as table_bytes,
               indexes::int8 as index_bytes, toast::int8 as toast_bytes
        from (
          select t.schema, t.name, t.kind, sum(${tableBytes}) as stored, sum(${indexesBytes}) as indexes,
                 coalesce(sum(${toastBytes}), 0) as toast
          from ${await tableMembers(db, input)} t join pg_class c on c.oid = t.member group by 1, 2, 3) sizes
        order by total_bytes desc nulls last, 1, 2`,
      input,
    );
    return rows.withNote(await lockNote(db, SIZES_ARE_OLD));
  },
});

const hits = sql`sum(s.heap_blks_hit + coalesce(s.toast_blks_hit, 0))`;
const reads = sql`sum(s.heap_blks_read + coalesce(s.toast_blks_read, 0))`;

export const cacheStats = readTool({
  name: 'cache_stats',
  description: 'Buffer cache hits and reads per table.',
  input: byTable,
  volatile: ['hits', 'reads', 'hit_percent', 'index_hits', 'index_reads', 'index_hit_percent'],
  run: async (db, input) =>
    db.page(
      sql`
        select t.schema, t.name as table, ${hits}::int8 as hits, ${reads}::int8 as reads,
               ${percent(hits, sql`${hits} + ${reads}`)} as hit_percent,
               sum(s.idx_blks_hit)::int8 as index_hits, sum(s.idx_blks_read)::int8 as index_reads,
               ${percent(sql`sum(s.idx_blks_hit)`, sql`sum(s.idx_blks_hit + s.idx_blks_read)`)} as index_hit_percent
        from ${await tableMembers(db, input)} t left join pg_statio_all_tables s on s.relid = t.member
        group by 1, 2 order by ${reads} + coalesce(sum(s.idx_blks_read), 0) desc nulls last, 1, 2`,
      input,
    ),
});
