import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { byTable } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { percent, storageOption, tableMembers } from './scope.ts';

/** The table's own value of an autovacuum setting, or else the server's. */
const setting = (name: string): Sql => sql`coalesce(${storageOption(name)}, current_setting(${name}, true))::float8`;

const threshold = (job: 'vacuum' | 'vacuum_insert' | 'analyze', share = sql`1`): Sql =>
  sql`${setting(`autovacuum_${job}_threshold`)} + ${setting(`autovacuum_${job}_scale_factor`)} * greatest(c.reltuples, 0) * (${share})`;

/** From Postgres 18, only the share of the table that is not frozen raises this threshold. */
function dueForInserts({ version }: Database): Sql {
  const frozen = version >= 180_000 ? sql`least(1, c.relallfrozen::float8 / greatest(c.relpages, 1))` : sql`0`;
  return sql`${setting('autovacuum_vacuum_insert_threshold')} >= 0
    and s.n_ins_since_vacuum > ${threshold('vacuum_insert', sql`1 - ${frozen}`)}`;
}

/** A row a table. Autovacuum judges each partition alone, so a table is due when any of them is. */
export function vacuumFigures(db: Database, members: Sql): Sql {
  return sql`
    select t.schema, t.name as table, sum(s.n_dead_tup)::int8 as dead_rows,
           ${percent(sql`sum(s.n_dead_tup)`, sql`sum(s.n_dead_tup + s.n_live_tup)`)} as dead_percent,
           bool_or(s.n_dead_tup > least(${threshold('vacuum')}, nullif(${setting('autovacuum_vacuum_max_threshold')}, -1))
                   or ${dueForInserts(db)}) as vacuum_due,
           bool_or(s.n_mod_since_analyze > ${threshold('analyze')}) as analyze_due,
           max(greatest(s.last_vacuum, s.last_autovacuum)) as last_vacuum,
           max(greatest(s.last_analyze, s.last_autoanalyze)) as last_analyze,
           max(greatest(age(s.relfrozenxid), age(s.toast_frozen))) as xid_age,
           current_setting('autovacuum')::bool and bool_and(coalesce(${storageOption('autovacuum_enabled')}::bool, true)) as autovacuum
    from ${members} t join pg_class c on c.oid = t.member
    left join (
      select s.*, c.relfrozenxid, toast.relfrozenxid as toast_frozen
      from pg_stat_all_tables s join pg_class c on c.oid = s.relid left join pg_class toast on toast.oid = c.reltoastrelid
      where c.relkind <> 'p') s on s.relid = c.oid
    group by 1, 2`;
}

export const vacuumStatus = readTool({
  name: 'vacuum_status',
  description: 'Dead rows, vacuum and analyze state, and xid age per table.',
  input: byTable,
  volatile: ['dead_rows', 'dead_percent', 'vacuum_due', 'analyze_due', 'last_vacuum', 'last_analyze', 'xid_age'],
  run: async (db, input) =>
    db.page(sql`${vacuumFigures(db, await tableMembers(db, input))} order by dead_rows desc nulls last, 1, 2`, input),
});
