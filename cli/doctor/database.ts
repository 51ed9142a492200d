import { counted, listed } from '../../core/words.ts';
import { Database } from '../../unified-server/postgres/database.ts';
import { SYSTEM_SCHEMAS } from '../../unified-server/postgres/search-path.ts';
import { quoted, sql } from '../../unified-server/postgres/sql.ts';
import type { Target } from '../../unified-server/postgres/target.ts';
import { readStatement } from '../../unified-server/sql-guard/read.ts';
import { type Finding, failed } from './finding.ts';

const OLDEST_VERSION = 14;
const NEW_ROLE =
  'Connect as a role that can only read: docs/security.md has the grants, under "A least-privileged role".';

interface Facts {
  role: string;
  powers: string[];
  memberships: string[];
  missing: string[];
  tables: number;
  /** These name schemas. */
  unreadable: string[];
  writable: string[];
  foreign: string[];
}

export async function checkDatabase(target: Target, signal: AbortSignal): Promise<Finding[]> {
  const subject = `database ${target.product}/${target.instance}`;
  let db: Database;
  let facts: Facts;
  try {
    db = new Database(target, await target.profile(), { name: 'doctor', signal }, target.limits);
    [facts] = (await db.objects<Facts>(factsOf(db.schemas))) as [Facts];
  } catch (error) {
    return [
      failed(subject, error, 'Check that Postgres runs there, and the host, database, user and password in `url`.'),
    ];
  }
  const denial = await db.guard(readStatement('select 1')).then(
    () => [],
    (error) => [failed(subject, error)],
  );
  const major = Math.floor(db.version / 10_000);
  const problems = problemsIn(facts, major).map((problem): Finding => ({ subject, ...problem }));
  const message = `Postgres ${major} answers ${facts.role}, with ${counted(facts.tables, 'table')} in ${listed(db.schemas)}.`;
  return [{ subject, status: 'ok', message }, ...denial, ...problems];
}

type Problem = { status: 'warn' | 'fail'; message: string; fix: string };

function problemsIn(facts: Facts, major: number): Problem[] {
  const { powers, memberships, missing, unreadable, writable, foreign } = facts;
  const role = quoted(facts.role);
  const all = (schemas: string[]): string => `all tables in schema ${schemas.map((name) => quoted(name)).join(', ')}`;
  const problems: Problem[] = [];
  const report = (found: string[], status: Problem['status'], message: string, fix: string): unknown =>
    found.length > 0 && problems.push({ status, message: message.replace('%', () => listed(found)), fix });

  report(
    major < OLDEST_VERSION ? [String(major)] : [],
    'fail',
    'Postgres % is too old.',
    `Upgrade to ${OLDEST_VERSION} or later.`,
  );
  report(missing, 'fail', 'There is no schema %.', 'Correct `schemas`, or the database in `url`.');
  if (powers.includes('superuser'))
    return [
      ...problems,
      { status: 'warn', message: `${facts.role} is a superuser, and needs only to read.`, fix: NEW_ROLE },
    ];
  const usage = `grant usage on schema ${unreadable.map((name) => quoted(name)).join(', ')} to ${role}`;
  report(
    unreadable,
    'warn',
    'It cannot read some tables in %.',
    `If callers need them: ${usage}; grant select on ${all(unreadable)} to ${role};`,
  );
  report(
    powers,
    'warn',
    'It has %, and needs only to read.',
    `alter role ${role} ${powers.map((power) => `no${power}`).join(' ')};`,
  );
  report(
    memberships,
    'warn',
    'It is a member of %.',
    `revoke ${memberships.map((name) => quoted(name)).join(', ')} from ${role};`,
  );
  report(
    writable,
    'warn',
    'It can write to tables in %.',
    `${NEW_ROLE} Or: revoke insert, update, delete, truncate on ${all(writable)} from ${role};`,
  );
  report(
    foreign,
    'warn',
    'It can read tables outside the product, in %.',
    `revoke select on ${all(foreign)} from ${role};`,
  );
  return problems;
}

function factsOf(schemas: readonly string[]) {
  return sql`
    with tables as (
      select n.nspname::text as schema, n.nspname = any(${schemas}::name[]) as own,
             has_schema_privilege(n.oid, 'usage') and has_any_column_privilege(c.oid, 'select') as reads,
             has_schema_privilege(n.oid, 'usage') and (has_any_column_privilege(c.oid, 'insert, update')
               or has_table_privilege(c.oid, 'delete, truncate')) as writes
      from pg_class c join pg_namespace n on n.oid = c.relnamespace
      where c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition and n.nspname !~ ${SYSTEM_SCHEMAS}
        and not exists (select from pg_depend where (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e')))
    select r.rolname::text as role,
           array(select name from (values ('superuser', r.rolsuper), ('createrole', r.rolcreaterole), ('createdb', r.rolcreatedb),
                 ('replication', r.rolreplication), ('bypassrls', r.rolbypassrls)) powers (name, held) where held) as powers,
           array(select rolname::text from pg_roles where oid <> r.oid and pg_has_role(oid, 'member') and (rolsuper or rolname in
                 ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_write_all_data')) order by 1) as memberships,
           array(select name from unnest(${schemas}::text[]) name where name not in (select nspname from pg_namespace)) as missing,
           (select count(*)::int from tables where own) as tables,
           array(select distinct schema from tables where own and not reads order by 1) as unreadable,
           array(select distinct schema from tables where writes order by 1) as writable,
           array(select distinct schema from tables where reads and not own order by 1) as foreign
    from pg_roles r where r.rolname = current_user`;
}
