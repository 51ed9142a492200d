import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { readTool } from '../tool.ts';
import { type Checks, findings } from './findings.ts';
import { unindexedForeignKeys } from './foreign-keys.ts';
import { coveredIndexes } from './indexes.ts';
import { namedMembers, type Scope, scopeInput, tableMembers } from './scope.ts';

function tableChecks(named: Sql): Checks {
  const tables = sql`${named} t join pg_class c on c.oid = t.oid and t.is_root and t.relkind <> 'm'`;
  const column = sql`format('%s.%I', t.quoted, a.attname)`;
  const retype = (type: Sql): Sql =>
    sql`format('alter table %s alter column %I type %s', t.quoted, a.attname, ${type})`;
  return {
    no_primary_key: sql`
      select 'warning', t.quoted, 'It has no primary key, so nothing names one of its rows.',
             format('alter table %s add primary key (<columns>)', t.quoted)
      from ${tables} where not exists (select from pg_index where indrelid = t.oid and indisprimary)`,
    unindexed_foreign_key: sql`
      select 'warning', quoted, format('No index serves %I, so deleting a referenced row scans this table.', conname), fix
      from ${unindexedForeignKeys(named)} k`,
    foreign_key_type: sql`
      select case when (b.atttypid, a.atttypid) in (select castsource, casttarget from pg_cast where castcontext = 'i')
                  then 'info' else 'warning' end, ${column},
             format('It is %s, and through %I refers to a %s.', a.atttypid::regtype, k.conname, b.atttypid::regtype),
             ${retype(sql`format_type(b.atttypid, b.atttypmod)`)}
      from ${tables} join pg_constraint k on k.conrelid = t.oid and k.contype = 'f' and k.conparentid = 0
      cross join unnest(k.conkey, k.confkey) pair (own, other)
      join pg_attribute a on (a.attrelid, a.attnum) = (k.conrelid, pair.own)
      join pg_attribute b on (b.attrelid, b.attnum) = (k.confrelid, pair.other) where a.atttypid <> b.atttypid`,
    redundant_index: sql`select 'warning', quoted, detail, fix from ${coveredIndexes(named)} i`,
    unvalidated_constraint: sql`
      select 'warning', t.quoted, format('%I is NOT VALID, so older rows may break it.', k.conname),
             format('alter table %s validate constraint %I', t.quoted, k.conname)
      from ${tables} join pg_constraint k on k.conrelid = t.oid and not k.convalidated and k.conparentid = 0`,
    policies_not_enforced: sql`
      select 'critical', t.quoted, 'It has policies, but row-level security is off.',
             format('alter table %s enable row level security', t.quoted)
      from ${tables} where not c.relrowsecurity and exists (select from pg_policy where polrelid = t.oid)`,
    unlogged_table: sql`
      select 'info', t.quoted, 'A crash empties it, and standbys do not have its rows.', format('alter table %s set logged', t.quoted)
      from ${tables} where c.relpersistence = 'u'`,
    column_type: sql`
      select 'info', ${column}, fault.detail, ${retype(sql`fault.better`)}
      from ${tables} join pg_attribute a on a.attrelid = t.oid and a.attnum > 0 and not a.attisdropped
      join (values ('timestamp'::regtype, 'timestamptz', 'A timestamp without a time zone names no one moment.'),
                   ('money', 'numeric', 'What a money value means depends on lc_monetary.'),
                   ('bpchar', 'text', 'char(n) pads with spaces, and ignores them in comparisons.')
           ) fault (type, better, detail) on fault.type = a.atttypid`,
  };
}

function functionChecks(db: Database, { schema, table }: Scope): Checks {
  if (table !== undefined) return {};
  return {
    definer_search_path: sql`
      select 'warning', f.name, 'It runs as its owner, with a search_path that its caller chooses.',
             format('alter routine %s set search_path = %I, pg_temp', f.name, n.nspname)
      from pg_proc p join pg_namespace n on n.oid = p.pronamespace,
      lateral (select format('%I.%I(%s)', n.nspname, p.proname, oidvectortypes(p.proargtypes)) as name) f
      where p.prosecdef and n.nspname = any(${db.schemas}::name[]) and n.nspname = coalesce(${schema}::name, n.nspname)
        and not exists (select from unnest(p.proconfig) setting where starts_with(setting, 'search_path='))
        and not exists (select from pg_depend where (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))`,
  };
}

export const lintSchema = readTool({
  name: 'lint_schema',
  description: 'Design faults with severity and fix: keys, indexes, types, policies.',
  input: scopeInput,
  run: async (db, input) => {
    const named = namedMembers(db, await tableMembers(db, input));
    return findings(db, { ...tableChecks(named), ...functionChecks(db, input) }, input);
  },
});
