import type { Database } from '../postgres/database.ts';
import { sql } from '../postgres/sql.ts';

export interface Extension {
  schema: string;
  /** This role may use that schema. */
  usable: boolean;
}

/** Unset where it is not installed. */
export async function findExtension(db: Database, name: string): Promise<Extension | undefined> {
  const [found] = await db.objects<Extension>(sql`
    select n.nspname as schema, has_schema_privilege(n.oid, 'usage') as usable
    from pg_extension e join pg_namespace n on n.oid = e.extnamespace where e.extname = ${name}`);
  return found;
}
