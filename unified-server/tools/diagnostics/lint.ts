import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { INDEXES_UNJUDGED, lockNote } from '../locked.ts';
import { isEnforced, ownKey } from '../schema/constraints.ts';
import { routines } from '../schema/routines.ts';
import { byTable, type Filter, inSchemas, isVisible } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { type Checks, findings } from './findings.ts';
import { unindexedForeignKeys } from './foreign-keys.ts';
import { coveredIndexes } from './indexes.ts';
import { namedMembers, tableMembers } from './scope.ts';

function tableChecks(db: Database, named: Sql): Checks {
  const tables = sql`${named} t join pg_class c on c.oid = t.oid and t.is_root and t.relkind <> 'm'`;
  const column = sql`format('%s.%I', t.quoted, a.attname)`;
  // Postgres will not retype an inherited column, or one that a partition key reads, which is an internal part of its table.
  const retype = (type: Sql): Sql => sql`case when a.attinhcount = 0 and not exists (
      select from pg_depend where (classid, objid, objsubid, deptype) = ('pg_class'::regclass, a.attrelid, a.attnum, 'i'))
    then format('alter table %s alter column %I type %s', t.quoted, a.attname, ${type}) end`;
  const isWider = sql`(b.atttypid, a.atttypid) in (select castsource, casttarget from pg_cast where castcontext = 'i')`;
  return {
    no_primary_key: sql`
      select 'warning', t.quoted, 'It has no primary key, so nothing names one of its rows.',
             format('alter table %s add primary key (<columns>)', t.quoted)
      from ${tables} where not exists (select from pg_index where indrelid = t.oid and indisprimary)`,
    unindexed_foreign_key: sql`
      select 'warning', quoted, format('No index serves %I, so deleting a referenced row scans this table.', conname), fix
      from ${unindexedForeignKeys(db, named)} k`,
    foreign_key_type: sql`
      select case when ${isWider} then 'info' else 'warning' end, ${column},
             format('It is %s, and through %I refers to a %s.', a.atttypid::regtype, k.conname, b.atttypid::regtype),
             case when not ${isWider} then ${retype(sql`format_type(b.atttypid, b.atttypmod)`)} end
      from ${tables} join pg_constraint k on k.conrelid = t.oid and k.contype = 'f' and k.conparentid = 0
        and ${isVisible(db, sql`k.confrelid`)}
      cross join unnest(k.conkey, k.confkey) pair (own, other)
      join pg_attribute a on (a.attrelid, a.attnum) = (k.conrelid, pair.own)
      join pg_attribute b on (b.attrelid, b.attnum) = (k.confrelid, pair.other) where a.atttypid <> b.atttypid`,
    redundant_index: sql`select 'warning', quoted, detail, fix from ${coveredIndexes(named)} i`,
    unvalidated_constraint: sql`
      select 'warning', t.quoted, format('%I is NOT VALID, so older rows may break it.', k.conname),
             format('alter table %s validate constraint %I', t.quoted, k.conname)
      from ${tables} join pg_constraint k on k.conrelid = t.oid and not k.convalidated and ${isEnforced(db)} and ${ownKey(db)}`,
    policies_not_enforced: sql`
      select 'critical', t.quoted, 'It has policies, but row-level security is off.',
             format('alter table %s enable row level security', t.quoted)
      from ${tables} where not c.relrowsecurity and exists (select from pg_policy where polrelid = t.oid)`,
    unlogged_table: sql`
      select 'info', t.quoted, 'A crash empties it, and standbys do not have its rows.', format('alter table %s set logged', t.quoted)
      from ${tables} where c.relpersistence = 'u'`,
    column_type: sql`
      select 'info', ${column}, fault.detail, ${retype(sql`fault.better`)}
      from ${tables} join pg_attribute a on a.attrelid = t.oid and a.attnum > 0 and not a.attisdropped and a.attinhcount = 0
      -- Without USING, stored times would be read in the zone of whoever runs the statement.
      join lateral (values ('timestamp'::regtype,
                    format('timestamptz%s using %I at time zone <its zone>', '(' || nullif(a.atttypmod, -1) || ')', a.attname),
                    'A timestamp without a time zone names no one moment.'),
                   ('money', 'numeric', 'What a money value means depends on lc_monetary.'),
                   ('bpchar', 'text', 'char(n) pads with spaces, and ignores them in comparisons.')
           ) fault (type, better, detail) on fault.type = a.atttypid`,
  };
}

function functionChecks(db: Database, { schema, table }: Filter): Checks {
  if (table !== undefined) return {};
  return {
    definer_search_path: sql`
      select 'warning', f.name, 'It runs as its owner, with a search_path that its caller chooses.',
             format('alter routine %s set search_path = %I, pg_temp', f.name, n.nspname)
      from ${routines},
      lateral (select format('%I.%I(%s)', n.nspname, p.proname, oidvectortypes(p.proargtypes)) as name) f
      where p.prosecdef and ${inSchemas(db, schema)}
        and not exists (select from unnest(p.proconfig) setting where starts_with(setting, 'search_path='))`,
  };
}

export const lintSchema = readTool({
  name: 'lint_schema',
  description: 'Design faults with severity and fix: keys, indexes, types, policies.',
  input: byTable,
  run: async (db, input) => {
    const named = namedMembers(await tableMembers(db, input));
    return findings(db, { ...tableChecks(db, named), ...functionChecks(db, input) }, input, [
      await lockNote(db, INDEXES_UNJUDGED),
    ]);
  },
});
