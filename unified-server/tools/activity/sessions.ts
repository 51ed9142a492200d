import { z } from 'zod';
import type { Database, Page } from '../../postgres/database.ts';
import type { Rows } from '../../postgres/rows.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { listing, pageSize } from '../listing.ts';
import { type Call, readTool } from '../tool.ts';
import { ownSession, sessionsNote } from './ownership.ts';
import { shownTexts } from './statement-texts.ts';

const WITHHELD = '[withheld: it may name something outside this product]';

export function secondsSince(moment: Sql): Sql {
  return sql`round(extract(epoch from clock_timestamp() - ${moment})::numeric, 1)::float8`;
}

/** The text of the `pg_stat_activity` row `a`, or null where it has none for this role. */
export const sessionText = sql`case when a.state is not null then a.query end`;

/**
 * The blockers of a process, as a JSON array. `own` must be a relation of the product's sessions.
 * Any other gets a word in place of its pid.
 */
export function blockersOf(pid: Sql): Sql {
  return sql`(
    select jsonb_agg(distinct case
      when b.pid in (select pid from own) then to_jsonb(b.pid)
      when b.pid = 0 then '"a prepared transaction"'
      when b.pid in (select pid from pg_stat_activity where usesysid is null) then '"a server process, such as autovacuum"'
      else '"a session outside this product"' end)
    from unnest(pg_blocking_pids(${pid})) b (pid))`;
}

/** A page of a query about the product's sessions, with its `query` column as the product may see it. */
export async function pageWithTexts(
  db: Database,
  call: Call,
  columns: Record<string, string>,
  query: Sql,
  page: Page,
): Promise<Rows> {
  const found = await db.objects<{ query: string | null }>(
    sql`${query} offset ${page.offset} limit ${pageSize(db, page) + 1}`,
  );
  const texts = await shownTexts(
    db,
    call,
    found.map((row) => ({ text: row.query, attributed: true })),
  );
  const shown = found.map((row, index) => ({ ...row, query: row.query === null ? null : (texts[index] ?? WITHHELD) }));
  return listing(db, columns, shown, page).withNote(await sessionsNote(db, call));
}

const SESSION_COLUMNS = {
  pid: 'int4',
  role: 'name',
  application: 'text',
  client: 'text',
  state: 'text',
  seconds: 'float8',
  transaction_seconds: 'float8',
  waiting_on: 'text',
  blocked_by: 'jsonb',
  query: 'text',
};

export const listSessions = readTool({
  name: 'list_sessions',
  description: "The product's sessions, oldest transaction first: state, seconds in it, blockers and SQL.",
  input: {
    state: z.enum(['active', 'idle', 'idle in transaction']).optional(),
    minSeconds: z.number().min(0).optional(),
    ...paging,
  },
  volatile: Object.keys(SESSION_COLUMNS),
  run: async (db, { state, minSeconds, ...page }, call) => {
    const query = sql`
      with own as materialized (select * from pg_stat_activity a where ${await ownSession(db, call)})
      select a.pid, a.usename as role, a.application_name as application, host(a.client_addr) as client, a.state,
             ${secondsSince(sql`a.state_change`)} as seconds, ${secondsSince(sql`a.xact_start`)} as transaction_seconds,
             case when a.state = 'active' then a.wait_event_type || ': ' || a.wait_event end as waiting_on,
             case when a.pid in (select pid from pg_locks where not granted) then ${blockersOf(sql`a.pid`)} end as blocked_by,
             ${sessionText} as query
      from own a
      where (${state}::text is null or replace(a.state, ' (aborted)', '') = ${state})
        and (${minSeconds}::float8 is null or ${secondsSince(sql`a.state_change`)} >= ${minSeconds})
      order by a.xact_start nulls last, a.pid`;
    return pageWithTexts(db, call, SESSION_COLUMNS, query, page);
  },
});

export const connectionSummary = readTool({
  name: 'connection_summary',
  description: "The product's connections counted by role, application and state, with the limits on them.",
  input: paging,
  volatile: ['role', 'application', 'state', 'connections', 'longest_seconds', 'role_limit'],
  run: async (db, page, call) => {
    const rows = await db.page(
      sql`
        select a.usename as role, a.application_name as application, a.state, count(*)::int as connections,
               ${secondsSince(sql`min(a.state_change)`)} as longest_seconds, nullif(r.rolconnlimit, -1) as role_limit,
               nullif(d.datconnlimit, -1) as database_limit, current_setting('max_connections')::int as server_limit
        from pg_stat_activity a join pg_roles r on r.oid = a.usesysid join pg_database d on d.oid = a.datid
        where ${await ownSession(db, call)}
        group by 1, 2, 3, 6, 7 order by connections desc, 1, 2, 3`,
      page,
    );
    return rows.withNote(await sessionsNote(db, call));
  },
});
