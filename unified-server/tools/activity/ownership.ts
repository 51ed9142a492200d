import type { Database } from '../../postgres/database.ts';
import { ofExtension } from '../../postgres/neighbours.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { joinNotes } from '../notes.ts';
import { inSchemas, inSystemSchema } from '../schema/scope.ts';
import type { Call } from '../tool.ts';

export const thisDatabase = sql`(select oid from pg_database where datname = current_database())`;

/**
 * True of the `pg_stat_activity` row `a` if it is one of the product's sessions, other than the one that asks.
 * Cutover's own go by their tag. Any other is the product's if it has no lock outside the product's schemas and,
 * where the database is shared, its role or its locks speak for it.
 */
export async function ownSession(db: Database, call: Call): Promise<Sql> {
  const { applicationName, shared, ownRoles, theirRoles } = await call.tenancy();
  const inside = inSchemas(db);
  const outside = sql`not ${inside} and not ${inSystemSchema} and not ${ofExtension('pg_class', sql`c.oid`)}`;
  const evidence = shared ? sql`(a.usename = any(${ownRoles}::name[]) or a.pid in (${lockers(inside)}))` : sql`true`;
  // The type of another role's backend is hidden from a role without pg_read_all_stats.
  return sql`(a.datname = current_database() and a.pid <> pg_backend_pid() and a.usename is not null
    and coalesce(a.backend_type, 'client backend') = 'client backend'
    and case when a.application_name like 'cutover:%' then a.application_name = ${applicationName}
             else a.usename <> all(${theirRoles}::name[]) and a.pid not in (${lockers(outside)}) and ${evidence} end)`;
}

/** The processes that hold or await a lock on a relation `c`, in the schema `n`, of which the condition is true. */
function lockers(condition: Sql): Sql {
  return sql`
    select l.pid from pg_locks l join pg_class c on c.oid = l.relation join pg_namespace n on n.oid = c.relnamespace
    where l.database = ${thisDatabase} and l.pid is not null and ${condition}`;
}

/** What an answer about sessions leaves out, and how to get it. */
export async function sessionsNote(db: Database, call: Call): Promise<string | undefined> {
  const { shared } = await call.tenancy();
  const notes = [
    shared &&
      "This database is shared, so a session counts only where its role or its locks show it to be this product's.",
    await partialViewNote(db),
  ];
  return joinNotes(notes);
}

export async function partialViewNote(db: Database): Promise<string | undefined> {
  const [role] = await db.objects<{ name: string }>(sql`
    select quote_ident(current_user) as name where not pg_has_role('pg_read_all_stats', 'usage')`);
  return (
    role &&
    `This role sees the activity of other roles only in part. For all of it: GRANT pg_read_all_stats TO ${role.name};`
  );
}
