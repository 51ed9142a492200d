import { sql } from '../../postgres/sql.ts';
import { expression, tableLocked } from '../locked.ts';
import { notDenied } from '../relations.ts';
import { policyCommand } from '../schema/create-table.ts';
import { rowSecurity } from '../schema/describe.ts';
import { byTable, chosen, inSchemas, relations } from '../schema/scope.ts';
import { readTool } from '../tool.ts';

export const listPolicies = readTool({
  name: 'list_policies',
  description: 'Row-level security policies. A row with no name is a table that has row security on and no policy.',
  input: byTable,
  run: async (db, input) => {
    // A partition's own policies hold when it is read directly, so they are not folded into its parent's.
    const tables = input.table
      ? await chosen(db, input)
      : sql`${inSchemas(db, input.schema)} and ${notDenied(db, sql`c.oid`)}`;
    return db.page(
      sql`
        select n.nspname as schema, c.relname as table, coalesce(${rowSecurity}, 'disabled') as row_security,
               y.polname as name, case when y.oid is not null then ${policyCommand} end as command, y.polpermissive as permissive,
               (select array_agg(name order by name) from unnest(y.polroles) role,
                lateral (select case role when 0 then 'PUBLIC' else pg_get_userbyid(role) end as name) named) as roles,
               ${expression(tableLocked, sql`y.polqual`)} as using,
               ${expression(tableLocked, sql`y.polwithcheck`)} as with_check
        from ${relations} left join pg_policy y on y.polrelid = c.oid
        where ${tables} and (c.relrowsecurity or y.oid is not null) order by 1, 2, 4`,
      input,
    );
  },
});
