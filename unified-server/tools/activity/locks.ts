import { z } from 'zod';
import { type Sql, sql } from '../../postgres/sql.ts';
import { paging, tableName } from '../inputs.ts';
import { findRelation, visible } from '../relations.ts';
import { readTool } from '../tool.ts';
import { ownSession, thisDatabase } from './ownership.ts';
import { blockersOf, pageWithTexts, secondsSince, sessionText } from './sessions.ts';

const COLUMNS = {
  pid: 'int4',
  role: 'name',
  state: 'text',
  type: 'text',
  schema: 'name',
  table: 'name',
  mode: 'text',
  granted: 'bool',
  waiting_seconds: 'float8',
  blocked_by: 'jsonb',
  query: 'text',
};

/** The table that an index belongs to, or else the relation itself. */
function tableOf(relation: Sql): Sql {
  return sql`coalesce((select indrelid from pg_index where indexrelid = ${relation}), ${relation})`;
}

export const listLocks = readTool({
  name: 'list_locks',
  description: "Locks that the product's sessions await or hold, waits first, with who blocks whom.",
  input: { table: tableName.optional(), waitingOnly: z.boolean().default(false), ...paging },
  volatile: Object.keys(COLUMNS),
  run: async (db, { table, waitingOnly, ...page }, call) => {
    const oid = table === undefined ? null : (await findRelation(db, table)).oid;
    // A wait for a row is a wait for a transaction, and only the waiter's tuple lock says in which table.
    // The locks that every transaction holds on itself, and on the indexes of its tables, would bury the rest.
    const query = sql`
      with own as materialized (select * from pg_stat_activity a where ${await ownSession(db, call)}),
      lock as materialized (select * from pg_locks where pid in (select pid from own)),
      placed as (
        select l.*, ${tableOf(sql`coalesce(l.relation, t.relation)`)} as table_oid
        from lock l left join lock t on l.locktype = 'transactionid' and t.pid = l.pid and t.locktype = 'tuple'
        where not l.granted or (not ${waitingOnly}::bool and l.database = ${thisDatabase} and l.locktype in ('relation', 'advisory')))
      select distinct a.pid, a.usename as role, a.state, l.locktype as type, t.schema, t.name as table, l.mode, l.granted,
             case when not l.granted then ${secondsSince(sql`l.waitstart`)} end as waiting_seconds,
             case when not l.granted then ${blockersOf(sql`a.pid`)} end as blocked_by, ${sessionText} as query
      from placed l join own a on a.pid = l.pid
      left join (select c.oid, n.nspname as schema, c.relname as name
                 from pg_class c join pg_namespace n on n.oid = c.relnamespace where ${visible(db)}) t on t.oid = l.table_oid
      where (not l.granted or l.locktype = 'advisory' or t.oid = l.relation)
        and (${oid}::oid is null or t.oid = ${oid} or ${oid}::oid in (select pg_partition_ancestors(t.oid)))
      order by l.granted, waiting_seconds desc, a.pid, t.schema, t.name, type, l.mode`;
    return pageWithTexts(db, call, COLUMNS, query, page);
  },
});
