import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { identifier, type Sql, sql } from '../../postgres/sql.ts';
import { INSUFFICIENT_PRIVILEGE, sqlStateOf } from '../../postgres/sql-state.ts';
import { findExtension } from '../extensions.ts';
import { paging } from '../inputs.ts';
import { listing, pageSize } from '../listing.ts';
import { joinNotes } from '../notes.ts';
import { readTool } from '../tool.ts';
import { partialViewNote, thisDatabase } from './ownership.ts';
import { shownTexts } from './statement-texts.ts';

/** A longer statement is judged, and shown, by its start. */
const MAX_READ_CHARACTERS = 4000;
/** The default of `pg_stat_statements.max`. */
const MAX_STATEMENTS = 5000;
const BATCH = 250;
const NOT_PRELOADED = '55000';
const HOW_TO_GET =
  'Statements are not being recorded. Add pg_stat_statements to shared_preload_libraries, restart Postgres, and run CREATE EXTENSION pg_stat_statements.';

const COLUMNS = {
  query: 'text',
  role: 'name',
  calls: 'int8',
  total_ms: 'float8',
  mean_ms: 'float8',
  max_ms: 'float8',
  rows: 'int8',
  blocks_read: 'int8',
  cache_hit_percent: 'float8',
  temp_blocks: 'int8',
  query_id: 'int8',
};
const ORDERS = {
  total: sql`s.total_exec_time`,
  mean: sql`s.mean_exec_time`,
  calls: sql`s.calls`,
  rows: sql`s.rows`,
  reads: sql`s.shared_blks_read`,
  temp: sql`s.temp_blks_written`,
};

interface Entry {
  query: string;
  role: string;
}

export const topQueries = readTool({
  name: 'top_queries',
  description: "The product's costliest statements, from pg_stat_statements.",
  input: {
    orderBy: z.enum(['total', 'mean', 'calls', 'rows', 'reads', 'temp']).default('total'),
    offset: paging.offset,
    limit: paging.limit.unwrap().default(20),
  },
  volatile: Object.keys(COLUMNS),
  run: async (db, { orderBy, ...page }, call) => {
    const { shared, ownRoles, theirRoles } = await call.tenancy();
    const entries = await entriesOf(db, ORDERS[orderBy], theirRoles);
    if (typeof entries === 'string') return listing(db, COLUMNS, [], page).withNote(entries);

    // A statement that may not be shown is left out whole: its figures are another's too.
    const shown: Entry[] = [];
    for (let at = 0; at < entries.length && shown.length <= page.offset + pageSize(db, page); at += BATCH) {
      const batch = entries.slice(at, at + BATCH);
      const seen = batch.map(({ query, role }) => ({ text: query, attributed: !shared || ownRoles.includes(role) }));
      const texts = await shownTexts(db, call, seen);
      shown.push(...batch.flatMap((entry, index) => (texts[index] ? { ...entry, query: texts[index] } : [])));
    }
    const notes = [
      shared &&
        "This database is shared, so a statement shows only where its role or its tables show it to be this product's.",
      await partialViewNote(db),
    ];
    return listing(db, COLUMNS, shown.slice(page.offset), page).withNote(joinNotes(notes));
  },
});

/** The entries, or how to get them where the extension cannot be read. */
async function entriesOf(db: Database, order: Sql, theirRoles: readonly string[]): Promise<Entry[] | string> {
  const extension = await findExtension(db, 'pg_stat_statements');
  if (!extension) return HOW_TO_GET;
  try {
    // `queryid` is null where this role may not read the text.
    return await db.objects<Entry>(sql`
      select left(s.query, ${MAX_READ_CHARACTERS}) as query, r.rolname as role, s.calls,
             round(s.total_exec_time::numeric, 2)::float8 as total_ms, round(s.mean_exec_time::numeric, 2)::float8 as mean_ms,
             round(s.max_exec_time::numeric, 2)::float8 as max_ms, s.rows, s.shared_blks_read as blocks_read,
             round(100.0 * s.shared_blks_hit / nullif(s.shared_blks_hit + s.shared_blks_read, 0), 1)::float8 as cache_hit_percent,
             s.temp_blks_written as temp_blocks, s.queryid as query_id
      from ${identifier(extension.schema, 'pg_stat_statements')} s join pg_roles r on r.oid = s.userid
      where s.dbid = ${thisDatabase} and s.queryid is not null and r.rolname <> all(${theirRoles}::name[])
      order by ${order} desc, s.queryid, s.userid, s.calls limit ${MAX_STATEMENTS}`);
  } catch (error) {
    if (sqlStateOf(error) === NOT_PRELOADED) return HOW_TO_GET;
    if (sqlStateOf(error) === INSUFFICIENT_PRIVILEGE)
      return 'This role may not read pg_stat_statements. Grant it USAGE on the schema of that extension, and SELECT on the view.';
    throw error;
  }
}
