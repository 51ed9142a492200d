import { sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { visible } from '../relations.ts';
import { readTool } from '../tool.ts';
import { ownSession, partialViewNote, thisDatabase } from './ownership.ts';
import { secondsSince } from './sessions.ts';

const running = sql`
  select pid, datid, relid, 'VACUUM' as command, phase, heap_blks_total as total, 'blocks' as unit,
         case when phase = 'vacuuming heap' then heap_blks_vacuumed else heap_blks_scanned end as done
  from pg_stat_progress_vacuum
  union all
  select pid, datid, relid, 'ANALYZE', phase, sample_blks_total, 'blocks', sample_blks_scanned from pg_stat_progress_analyze
  union all
  select pid, datid, relid, command, phase, heap_blks_total, 'blocks', heap_blks_scanned from pg_stat_progress_cluster
  union all
  select pid, datid, relid, command, 'copying', nullif(bytes_total, 0), 'bytes', bytes_processed from pg_stat_progress_copy
  union all
  select pid, datid, relid, command, phase, step.* from pg_stat_progress_create_index, lateral (
    select lockers_total, 'transactions', lockers_done where phase like 'waiting%'
    union all select tuples_total, 'rows', tuples_done where phase not like 'waiting%' and tuples_total > 0
    union all select blocks_total, 'blocks', blocks_done where phase not like 'waiting%' and tuples_total = 0) step`;

export const maintenanceProgress = readTool({
  name: 'maintenance_progress',
  description:
    "How far each running VACUUM, ANALYZE, index build, CLUSTER and COPY on the product's tables is in its phase.",
  input: paging,
  volatile: ['pid', 'command', 'schema', 'table', 'phase', 'done', 'total', 'unit', 'percent', 'seconds'],
  run: async (db, page, call) => {
    // Work on a TOAST table counts as work on its owner. A neighbour's work on one of our tables shows without its pid.
    const rows = await db.page(
      sql`
        select case when a.usesysid is null or ${await ownSession(db, call)} then a.pid end as pid,
               case when a.backend_type = 'autovacuum worker' then 'auto' || lower(p.command) else p.command end as command,
               n.nspname as schema, c.relname as table, p.phase, p.done, p.total, p.unit,
               round(100.0 * p.done / nullif(p.total, 0), 1)::float8 as percent, ${secondsSince(sql`a.query_start`)} as seconds
        from (${running}) p join pg_stat_activity a on a.pid = p.pid
        join pg_class c on p.relid in (c.oid, nullif(c.reltoastrelid, 0)) join pg_namespace n on n.oid = c.relnamespace
        where p.datid = ${thisDatabase} and ${visible(db)}
        order by a.query_start, a.pid`,
      page,
    );
    return rows.withNote(await partialViewNote(db));
  },
});
