import type { Database, Page } from '../../postgres/database.ts';
import type { Rows } from '../../postgres/rows.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { joinNotes } from '../notes.ts';

/** By name. Each selects a severity (`critical`, `warning` or `info`), an object, what is wrong with it, and a fix. */
export type Checks = Record<string, Sql>;

/** What the checks find, worst first. The note names them all, so that an empty answer says what it covers. */
export async function findings(
  db: Database,
  checks: Checks,
  page: Page,
  caveats: (string | undefined)[] = [],
): Promise<Rows> {
  const all = Object.entries(checks)
    .map(
      ([name, check]) => sql`
        select severity::text, ${name}::text as check, object::text collate "C", detail::text collate "C", fix::text collate "C"
        from (${check}) f (severity, object, detail, fix)`,
    )
    .reduce((before, next) => sql`${before} union all ${next}`);
  const rows = await db.page(
    sql`select * from (${all}) f order by array_position('{critical,warning,info}', severity), 2, 3, 4, 5`,
    page,
  );
  return rows.withNote(joinNotes([`Checked: ${Object.keys(checks).join(', ')}.`, ...caveats]));
}
