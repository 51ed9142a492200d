import { type Sql, sql } from '../../postgres/sql.ts';
import { joinNotes } from '../notes.ts';
import { readTool } from '../tool.ts';

const one = (query: Sql): Sql => sql`(select to_json(r) from (${query}) r)`;

function checkpoints(version: number): Sql {
  return version >= 170_000
    ? sql`select num_timed as timed, num_requested as requested, write_time as write_ms, sync_time as sync_ms,
                 buffers_written, stats_reset from pg_stat_checkpointer`
    : sql`select checkpoints_timed as timed, checkpoints_req as requested, checkpoint_write_time as write_ms,
                 checkpoint_sync_time as sync_ms, buffers_checkpoint as buffers_written, stats_reset from pg_stat_bgwriter`;
}

function wal(version: number): Sql {
  const writes =
    version >= 180_000
      ? sql`select sum(writes) as writes, sum(fsyncs) as syncs from pg_stat_io where object = 'wal'`
      : sql`select wal_write as writes, wal_sync as syncs`;
  return sql`
    select wal_records as records, wal_fpi as full_page_images, wal_bytes as bytes, wal_buffers_full as buffers_full,
           w.*, stats_reset
    from pg_stat_wal, lateral (${writes}) w`;
}

function byProcess(version: number): Sql {
  if (version < 160_000) return sql`null::json`;
  const bytes =
    version >= 180_000
      ? sql`read_bytes, write_bytes`
      : sql`reads * op_bytes as read_bytes, writes * op_bytes as write_bytes`;
  return sql`array(
    select json_strip_nulls(to_json(r)) from (
      select backend_type, object, context, reads, writes, ${bytes}, read_time as read_ms, write_time as write_ms,
             extends, hits, evictions, fsyncs
      from pg_stat_io where greatest(reads, writes, extends, hits, fsyncs) > 0) r
    order by backend_type, object, context)`;
}

export const ioStats = readTool({
  name: 'io_stats',
  description: "This database's block and temporary-file I/O, and the server's checkpoints, WAL and I/O by process.",
  volatile: ['database', 'checkpoints', 'background_writer', 'wal', 'io'],
  run: async (db) => {
    const [{ timed, ...figures }] = (await db.objects(sql`
      select ${one(sql`
               select blks_read as blocks_read, blks_hit as blocks_hit, blk_read_time as read_ms, blk_write_time as write_ms,
                      temp_files, temp_bytes, stats_reset
               from pg_stat_database where datname = current_database()`)} as database,
             ${one(checkpoints(db.version))} as checkpoints,
             ${one(sql`
               select buffers_clean as buffers_written, maxwritten_clean as stopped_at_limit, buffers_alloc as buffers_allocated
               from pg_stat_bgwriter`)} as background_writer,
             ${one(wal(db.version))} as wal, ${byProcess(db.version)} as io,
             current_setting('track_io_timing')::bool as timed`)) as [{ timed: boolean }];
    const notes = [
      db.version < 160_000 && 'I/O by process needs pg_stat_io, which came in Postgres 16.',
      !timed && 'Read and write times stay 0 until track_io_timing is on.',
    ];
    return { ...figures, note: joinNotes(notes) };
  },
});
