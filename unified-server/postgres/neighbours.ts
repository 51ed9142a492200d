import type { Database } from './database.ts';
import { SYSTEM_SCHEMAS } from './search-path.ts';
import { type Sql, sql } from './sql.ts';
import type { Identity, Target } from './target.ts';

/** The most other targets that one call connects to. Any further one is in doubt. */
const MAX_ASKED = 16;

/** Who else is in a target's database, and what tells its sessions from theirs. */
export interface Tenancy {
  /** The `application_name` of this target's own connections. */
  applicationName: string;
  /** Another product is in this database, or may be. */
  shared: boolean;
  /** The neighbours' schemas that are not also this product's. */
  theirSchemas: string[];
  /** Where it is shared: roles that can reach this product's schemas and no neighbour's. */
  ownRoles: string[];
  /** Roles that only a neighbour connects as. A superuser is nobody's in particular. */
  theirRoles: string[];
}

interface Here extends Identity {
  /** The schemas that are not this product's. */
  schemas: string[];
  emptyPublic: boolean;
  /** Those of the other targets' roles that this cluster has. */
  roles: string[];
}

/**
 * URLs cannot tell who shares a database, since hosts have several names and poolers have aliases.
 * So the database is searched for traces of the other products, and only those that left one are asked where they are.
 */
export async function tenancyOf(db: Database, target: Target, all: readonly Target[]): Promise<Tenancy> {
  const { applicationName } = target;
  const alone = { applicationName, shared: false, theirSchemas: [], ownRoles: [], theirRoles: [] };
  const others = all.filter(({ product }) => product !== target.product);
  if (others.length === 0) return alone;

  const here = await lookAround(db, others);
  // Those that name this very database are the likeliest, so they are asked first.
  const suspects = others
    .filter((other) => leftTrace(other, here))
    .sort((one, other) => Number(namesDatabase(other, here)) - Number(namesDatabase(one, here)));
  const asked = await Promise.all(
    suspects.map(async (other, index) => ({ other, identity: index < MAX_ASKED ? await other.identity() : undefined })),
  );
  const neighbours = asked.filter(
    ({ identity }) => !identity || (identity.oid === here.oid && identity.database === here.database),
  );
  if (neighbours.length === 0) return alone;

  const theirSchemas = here.schemas.filter((schema) => neighbours.some(({ other }) => other.policy.owns(schema)));
  const configured = neighbours.flatMap(({ other, identity }) => identity?.role ?? other.address.client.user ?? []);
  const roles = await db.objects<{ name: string; theirs: boolean }>(sql`
    select r.rolname as name, r.rolname = any(${configured}::name[]) as theirs from pg_roles r
    where not r.rolsuper and case when r.rolname = any(${configured}::name[]) then r.rolname <> session_user
                                  else ${reaches(db.schemas)} and not ${reaches(theirSchemas)} end`);
  const named = (theirs: boolean): string[] => roles.filter((role) => role.theirs === theirs).map(({ name }) => name);
  return { applicationName, shared: true, theirSchemas, ownRoles: named(false), theirRoles: named(true) };
}

async function lookAround(db: Database, others: readonly Target[]): Promise<Here> {
  const [here] = await db.objects<Here>(sql`
    select d.oid::text, d.datname as database, session_user as role,
           to_json(array(select nspname from pg_namespace
                         where nspname !~ ${SYSTEM_SCHEMAS} and nspname <> all(${db.schemas}::name[]))) as schemas,
           not exists (select from pg_class c where c.relnamespace = to_regnamespace('public') and c.relkind in ('r', 'p', 'v', 'm', 'f')
                       and not ${ofExtension('pg_class', sql`c.oid`)}) as "emptyPublic",
           to_json(array(select rolname from pg_roles
                         where rolname = any(${others.map(({ address }) => address.client.user ?? null)}::name[]))) as roles
    from pg_database d where d.datname = current_database()`);
  return here as Here;
}

function leftTrace(other: Target, here: Here): boolean {
  const sameName = namesDatabase(other, here);
  // Nearly every database has a `public`, so an empty one says nothing by itself.
  const telling = (schema: string): boolean => schema !== 'public' || !here.emptyPublic || sameName;
  if (here.schemas.some((schema) => other.policy.owns(schema) && telling(schema))) return true;
  // A product with no schema beyond ours can still have a role of its own here.
  const { user = '' } = other.address.client;
  return sameName && user !== here.role && here.roles.includes(user);
}

function namesDatabase({ address: { client } }: Target, here: Here): boolean {
  return (client.database ?? client.user) === here.database;
}

/** True of the `pg_roles` row `r` if it may use one of the schemas. Everyone may use `public`, so there it takes a table. */
function reaches(schemas: readonly string[]): Sql {
  return sql`exists (
    select from pg_namespace n where n.nspname = any(${schemas}::name[]) and has_schema_privilege(r.oid, n.oid, 'usage')
      and (n.nspname <> 'public' or exists (
        select from pg_class c where c.relnamespace = n.oid and c.relkind in ('r', 'p', 'v', 'm', 'f')
          and (has_any_column_privilege(r.oid, c.oid, 'select, insert, update') or has_table_privilege(r.oid, c.oid, 'delete'))
          and not ${ofExtension('pg_class', sql`c.oid`)})))`;
}

/** True of an object that came with an extension, and so is no product's. */
export function ofExtension(catalogue: 'pg_class' | 'pg_proc', oid: Sql): Sql {
  return sql`exists (select from pg_depend e where e.classid = ${catalogue}::regclass and e.objid = ${oid} and e.deptype = 'e')`;
}
