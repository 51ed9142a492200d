import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { readTool } from '../tool.ts';

/** True of the `pg_stat_activity` row `a` if it is a client of this database, and not one of another product's. */
export function ownSession(db: Database): Sql {
  return sql`a.datname = current_database() and a.pid <> pg_backend_pid() and a.backend_type = 'client backend'
    and (a.application_name not like 'cutover:%' or a.application_name = current_setting('application_name'))
    and not exists (
      select from pg_locks l join pg_class c on c.oid = l.relation join pg_namespace n on n.oid = c.relnamespace
      where l.pid = a.pid and n.nspname !~ '^(pg_|information_schema$)' and n.nspname <> all(${db.schemas}::name[]))`;
}

export const listSessions = readTool({
  name: 'list_sessions',
  description: "The product's sessions: who is connected, what each runs and for how long.",
  input: paging,
  volatile: ['pid', 'state', 'waiting_on', 'seconds', 'query'],
  run: (db, page) =>
    db.page(
      sql`
        select a.pid, a.usename as role, a.application_name as application, a.state, a.wait_event as waiting_on,
               extract(epoch from now() - a.state_change)::float8 as seconds, a.query
        from pg_stat_activity a where ${ownSession(db)} order by a.pid`,
      page,
    ),
});
