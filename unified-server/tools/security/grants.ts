import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { relationKind, visible } from '../relations.ts';
import { routines } from '../schema/routines.ts';
import { byTable, chosen, type Filter, inSchemas, isTableOrView, relations } from '../schema/scope.ts';
import { sequences, shownSequence } from '../schema/sequences.ts';
import { readTool } from '../tool.ts';

/**
 * All that can be granted in a product, as `object (schema, kind, name, "column", owner, acl)`.
 * `tables` is a condition on `c` and `n`. A null list in the catalogue means the defaults, which are spelt out here.
 */
function grantable(db: Database, tables: Sql, { schema, table }: Filter = {}): Sql {
  const whole = sql`${table === undefined}`;
  return sql`(
    select n.nspname, 'schema', n.nspname::text, null::name, n.nspowner, coalesce(n.nspacl, acldefault('n', n.nspowner))
    from pg_namespace n where ${whole} and ${inSchemas(db, schema)}
    union all
    select n.nspname, ${relationKind}, c.relname, null, c.relowner, coalesce(c.relacl, acldefault('r', c.relowner))
    from ${relations} where ${isTableOrView} and ${tables}
    union all
    select n.nspname, 'column', c.relname, a.attname, c.relowner, a.attacl
    from ${relations} join pg_attribute a on a.attrelid = c.oid and a.attacl is not null and not a.attisdropped where ${tables}
    union all
    select n.nspname, 'sequence', c.relname, null, c.relowner, coalesce(c.relacl, acldefault('s', c.relowner))
    from ${sequences} where ${whole} and ${shownSequence(db, schema)}
    union all
    select n.nspname, 'function', format('%s(%s)', p.proname, oidvectortypes(p.proargtypes)), null, p.proowner,
           coalesce(p.proacl, acldefault('f', p.proowner))
    from ${routines} where ${whole} and ${inSchemas(db, schema)}
    union all
    select n.nspname, 'default', format('%s made by %s',
             case d.defaclobjtype when 'r' then 'tables' when 'S' then 'sequences' when 'f' then 'functions' else 'types' end,
             d.defaclrole::regrole), null, d.defaclrole, d.defaclacl
    from pg_default_acl d join pg_namespace n on n.oid = d.defaclnamespace where ${whole} and ${inSchemas(db, schema)}
  ) object (schema, kind, name, "column", owner, acl)`;
}

/** Who is in which role, as `membership (roleid, member)`. The catalogue has no row for the database's owner. */
const memberships = sql`(
  select roleid, member from pg_auth_members
  union
  select 'pg_database_owner'::regrole::oid, datdba from pg_database where datname = current_database()) membership`;

export const listRoles = readTool({
  name: 'list_roles',
  description: "Roles that own or are granted something of the product's, their members, and the connected role.",
  input: paging,
  run: (db, page) =>
    db.page(
      sql`
        with recursive involved (oid) as (
          select unnest(owner || array(select grantee from aclexplode(nullif(acl, '{}'))))
          from (select distinct owner, acl from ${grantable(db, visible(db))}) held
          union
          select unnest(y.polroles) from ${relations} join pg_policy y on y.polrelid = c.oid where ${visible(db)}
          union
          select member from involved join ${memberships} on roleid = involved.oid)
        select r.rolname as name, r.rolname = current_user as connected, r.rolcanlogin as login,
               array_remove(array[
                 case when r.rolsuper then 'superuser' end, case when r.rolbypassrls then 'bypassrls' end,
                 case when r.rolcreaterole then 'createrole' end, case when r.rolcreatedb then 'createdb' end,
                 case when r.rolreplication then 'replication' end, case when not r.rolinherit then 'noinherit' end], null) as attributes,
               array(select pg_get_userbyid(roleid) from ${memberships}
                     where member = r.oid and (roleid in (select oid from involved) or pg_get_userbyid(roleid) ~ '^pg_')
                     order by 1) as member_of,
               nullif(r.rolconnlimit, -1) as connection_limit, r.rolvaliduntil as valid_until
        from pg_roles r where r.oid in (select oid from involved) or r.rolname = current_user order by 1`,
      page,
    ),
});

export const listPrivileges = readTool({
  name: 'list_privileges',
  description: 'Grants on schemas, tables, columns, sequences and functions, and defaults for new ones.',
  input: { role: z.string().optional().describe("Its own, its groups' and PUBLIC's"), ...byTable },
  run: async (db, input) =>
    db.page(
      sql`
        with recursive held (oid) as (
          select oid from pg_roles where rolname = ${input.role}::name
          union
          select roleid from held join ${memberships} on member = held.oid)
        select schema, name, kind, "column", case g.grantee when 0 then 'PUBLIC' else pg_get_userbyid(g.grantee) end as grantee,
               g.grantee = owner as is_owner, array_agg(distinct g.privilege_type order by g.privilege_type) as privileges,
               array_agg(distinct g.privilege_type order by g.privilege_type) filter (where g.is_grantable) as grantable
        from ${grantable(db, await chosen(db, input), input)}, aclexplode(nullif(acl, '{}')) g
        where ${input.role === undefined} or g.grantee = 0 or g.grantee in (select oid from held)
        group by schema, name, kind, "column", g.grantee, owner order by 1, kind <> 'schema', 2, "column" nulls first, 3, 5`,
      input,
    ),
});
