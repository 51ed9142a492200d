import { z } from 'zod';
import { sql } from '../../postgres/sql.ts';
import { SECRET_SETTING } from '../../sql-guard/built-ins.ts';
import { paging } from '../inputs.ts';
import { readTool } from '../tool.ts';

export const listSettings = readTool({
  name: 'list_settings',
  description: 'Server settings, changed ones first, secrets hidden.',
  input: { name: z.string().optional().describe('Part of a name'), ...paging },
  run: async (db, { name, ...page }) => {
    const description = name === undefined ? sql`` : sql`, context, short_desc as description`;
    // What Cutover sets on its own connection says nothing of the server, so the value from before that is shown.
    const rows = await db.page(
      sql`
        select name, case when name ~* ${SECRET_SETTING} and value <> '' then '(hidden)' else value end as value,
               unit, changed, pending_restart ${description}
        from pg_settings,
        lateral (select case when source = 'session' then reset_val else setting end as value) v,
        lateral (select source not in ('default', 'override', 'client') and value is distinct from boot_val as changed) c
        where strpos(lower(name), lower(${name ?? ''}::text)) > 0
        order by lower(name) = lower(${name ?? ''}::text) desc, changed desc, name collate "C"`,
      page,
    );
    const [role] = await db.objects<{ all: boolean }>(sql`select pg_has_role('pg_read_all_settings', 'usage') as all`);
    return rows.withNote(role?.all ? undefined : 'Some settings show only to a role with pg_read_all_settings.');
  },
});
