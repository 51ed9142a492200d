import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { identifier, sql } from '../../postgres/sql.ts';
import { tableName } from '../inputs.ts';
import { withPartitions } from '../relations.ts';
import { adminTool } from '../tool.ts';
import { OWNER_HINT } from './privileges.ts';
import { findStoredTable } from './stored-table.ts';

export const vacuumTable = adminTool({
  name: 'vacuum_table',
  description: 'Vacuums a table, within limits.timeoutMs. `full` rewrites it, and blocks even reads meanwhile.',
  input: { table: tableName, analyze: z.boolean().default(true), full: z.boolean().default(false) },
  run: async (db, { table, analyze, full }) => {
    const { oid, schema, name, kind } = await findStoredTable(db, table);
    const before = await inspect(db, oid);
    // Postgres would only warn, skip the table and report success.
    if (!before.permitted) throw new CutoverError('sql_error', `permission denied to vacuum "${table}"`, OWNER_HINT);
    // From 18 on, VACUUM also goes down to tables that inherit, which may be a neighbour's.
    const only = db.version >= 180_000 && kind !== 'partitioned table' ? sql`only` : sql``;
    await db.command(
      sql`vacuum ${full ? sql`full` : sql``} ${analyze ? sql`analyze` : sql``} ${only} ${identifier(schema, name)}`,
    );
    const after = await inspect(db, oid);
    return { schema, table: name, analyzed: analyze, full, bytesBefore: before.bytes, bytesAfter: after.bytes };
  },
});

interface Inspection {
  permitted: boolean;
  bytes: number;
}

async function inspect(db: Database, oid: number): Promise<Inspection> {
  const granted = db.version >= 170_000 ? sql`has_table_privilege(c.oid, 'maintain')` : sql`false`;
  const [found] = await db.objects<Inspection>(sql`
    select bool_and(pg_has_role(c.relowner, 'usage') or pg_has_role(d.datdba, 'usage') or ${granted}) as permitted,
           sum(pg_total_relation_size(c.oid))::float8 as bytes
    from pg_class c, pg_database d where c.oid in (${withPartitions(oid)}) and d.datname = current_database()`);
  return found as Inspection;
}
