import { sql } from '../../postgres/sql.ts';
import { tableName } from '../inputs.ts';
import { visible, withPartitions } from '../relations.ts';
import { inSchemas } from '../schema/scope.ts';
import { adminTool } from '../tool.ts';
import { needing } from './privileges.ts';
import { findStoredTable } from './stored-table.ts';

const GRANT_HINT =
  "Grant EXECUTE on pg_stat_reset_single_table_counters and pg_stat_reset_single_function_counters to the role in the product's `url`.";
const NOTE =
  'Autovacuum goes by these counters, so analyze the tables (`vacuum_table`). Those of the database and of pg_stat_statements stay.';

export const resetStats = adminTool({
  name: 'reset_stats',
  description:
    "Zeroes the usage counters of one table and its indexes, or of all the product's tables, indexes and functions.",
  input: { table: tableName.optional() },
  run: async (db, { table }) => {
    const chosen =
      table === undefined ? sql`true` : sql`c.oid in (${withPartitions((await findStoredTable(db, table)).oid)})`;
    const counts = await needing(
      GRANT_HINT,
      db.command(sql`
        with tables as (
          select c.oid, c.reltoastrelid from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
          where ${visible(db)} and c.relkind in ('r', 'p', 'm') and ${chosen}),
        stored (oid, counted) as (select oid, true from tables union all select reltoastrelid, false from tables where reltoastrelid <> 0),
        reset as materialized (
          select 'table' as kind, counted, pg_catalog.pg_stat_reset_single_table_counters(oid) from stored
          union all
          select 'index', s.counted, pg_catalog.pg_stat_reset_single_table_counters(i.indexrelid)
          from pg_catalog.pg_index i join stored s on s.oid = i.indrelid
          union all
          select 'function', true, pg_catalog.pg_stat_reset_single_function_counters(p.oid)
          from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace
          where ${table === undefined}::bool and ${inSchemas(db)})
        select count(*) filter (where kind = 'table')::int as tables, count(*) filter (where kind = 'index')::int as indexes,
               count(*) filter (where kind = 'function')::int as functions
        from reset where counted`),
    );
    return { ...counts.objects<object>()[0], note: NOTE };
  },
});
