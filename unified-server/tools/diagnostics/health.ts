import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { ownSession, sessionsNote } from '../activity/ownership.ts';
import { paging } from '../inputs.ts';
import { SEQUENCE_NOTES, sequenceUse } from '../schema/sequences.ts';
import { readTool } from '../tool.ts';
import { type Checks, findings } from './findings.ts';
import { invalidIndexes } from './indexes.ts';
import { recovery, replicas, slots } from './replication.ts';
import { namedMembers, percent, tableMembers } from './scope.ts';
import { vacuumFigures } from './vacuum.ts';

const criticalIf = (condition: Sql): Sql => sql`case when ${condition} then 'critical' else 'warning' end`;

/** Autovacuum starts to freeze at its maximum age, so only an age well past that shows that it is falling behind. */
const isOld = (age: Sql, maximum: string): Sql =>
  sql`${age} > least(1.5 * current_setting(${maximum})::int8, 1000000000)`;

function checks(db: Database, members: Sql, isOwn: Sql, longSeconds: number): Checks {
  const longAgo = sql`now() - make_interval(secs => ${longSeconds})`;
  return {
    wraparound: sql`
      select ${criticalIf(sql`age > 1000000000`)}, datname,
             format('The oldest unfrozen %s id is %s old. Writes stop near 2.1 billion.', kind, age),
             'End old transactions, drop abandoned slots, then run vacuum (freeze). vacuum_status gives each table''s age.'
      from pg_database, lateral (values
        ('transaction', age(datfrozenxid), ${isOld(sql`age(datfrozenxid)`, 'autovacuum_freeze_max_age')}),
        ('multixact', mxid_age(datminmxid), ${isOld(sql`mxid_age(datminmxid)`, 'autovacuum_multixact_freeze_max_age')})
      ) ids (kind, age, is_old)
      where datname = current_database() and is_old`,
    sequences: sql`
      select ${criticalIf(sql`used >= 90`)}, format('%I.%I', schema, name),
             format('%s of its range is used%s.', case when denied then 'Most' else used || '%' end,
                    ', filling ' || array_to_string(fills, ', ')),
             concat(widening, format('alter sequence %I.%I as bigint no %s', schema, name,
                                     case when increment > 0 then 'maxvalue' else 'minvalue' end))
      from ${sequenceUse(db)} s where used >= 75 and not wraps`,
    invalid_indexes: sql`select 'warning', quoted, detail, fix from ${invalidIndexes(namedMembers(members))} i`,
    vacuum: sql`
      select 'warning', format('%I.%I', schema, v.table),
             format('%s dead rows, %s%% of the table.%s', dead_rows, dead_percent, case when not autovacuum then ' Autovacuum is off.' end),
             format('vacuum (analyze) %I.%I', schema, v.table)
      from (${vacuumFigures(db, members)}) v where vacuum_due and dead_rows >= 10000 and dead_percent >= 25`,
    connections: sql`
      select ${criticalIf(sql`used >= 95`)}, 'max_connections', format('%s%% of the server''s connections are in use.', used),
             'Close idle sessions, or put a pooler in front. connection_summary shows this product''s.'
      from (select ${percent(
        sql`count(*)`,
        sql`current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int`,
      )} as used
            from pg_stat_activity
            where datid is not null and usesysid is not null and coalesce(backend_type, 'client backend') = 'client backend') c
      where used >= 80`,
    long_transactions: sql`
      select ${criticalIf(sql`a.xact_start < now() - interval '1 hour'`)}, 'pid ' || a.pid,
             format('Open for %s, and now %s. It keeps its locks, and holds back vacuum.', date_trunc('second', now() - a.xact_start), a.state),
             format('Commit it, or call terminate_session with pid %s.', a.pid)
      from pg_stat_activity a where a.xact_start < ${longAgo} and ${isOwn}
      union all
      select 'warning', current_database(), format('%s prepared transactions are still waiting.', count(*)),
             'Find them in pg_prepared_xacts, then run commit prepared or rollback prepared.'
      from pg_prepared_xacts where database = current_database() and prepared < ${longAgo} having count(*) > 0`,
    replication: sql`
      select ${criticalIf(sql`wal_status in ('lost', 'unreserved')`)}, 'slot ' || name,
             format('It is %s, and holds %s of WAL (%s).', case when active then 'active' else 'inactive' end,
                    pg_size_pretty(coalesce(retained_bytes, 0)), coalesce(wal_status, 'none reserved')),
             format('Bring its consumer back, or run: select pg_drop_replication_slot(%L)', name)
      from ${slots} s where not active or wal_status = 'unreserved'
      union all
      select 'warning', 'replica ' || name, format('It is %s behind.', pg_size_pretty(lag_bytes)),
             'Check its network, its disk, and queries on it that hold up replay.'
      from ${replicas} r where lag_seconds > 60 or lag_bytes > 1024 ^ 3
      union all
      select 'warning', 'this standby',
             case when paused then 'Replay is paused.' when not receiving then 'It is not streaming from a primary.'
                  else format('Replay is %s seconds behind.', round(lag_seconds)) end,
             case when paused then 'select pg_wal_replay_resume()' else 'Check the primary, and this server''s log.' end
      from ${recovery} r where paused or not receiving or lag_seconds > 60
      union all
      select 'critical', 'WAL archive', 'The last attempt to archive failed, so WAL is piling up.', 'The server''s log says why.'
      from pg_stat_archiver where last_failed_time > coalesce(last_archived_time, '-infinity')`,
    settings: sql`
      select 'warning', name, format('It is off, so %s.', harm), format('Set %s = on.', name)
      from (values ('fsync', 'a power cut can corrupt the data'), ('full_page_writes', 'a power cut can tear pages'),
                   ('autovacuum', 'dead rows pile up'), ('track_counts', 'autovacuum cannot choose tables')) s (name, harm)
      where not current_setting(name)::bool`,
  };
}

export const healthCheck = readTool({
  name: 'health_check',
  description: 'Risks with severity and fix: wraparound, sequences, indexes, sessions, replication.',
  input: { longSeconds: z.int().min(0).max(31_536_000).default(300), ...paging },
  volatile: ['detail'],
  run: async (db, { longSeconds, ...page }, call) => {
    const skipped = await db.objects<{ unread: keyof typeof SEQUENCE_NOTES }>(sql`
      select distinct unread from ${sequenceUse(db)} s where unread is not null order by 1`);
    const all = checks(db, await tableMembers(db), await ownSession(db, call), longSeconds);
    return findings(db, all, page, [
      ...skipped.map(({ unread }) => SEQUENCE_NOTES[unread]),
      await sessionsNote(db, call),
    ]);
  },
});
