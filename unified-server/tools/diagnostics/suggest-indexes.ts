import { CutoverError } from '../../../core/errors.ts';
import type { Database, Page, QueryOptions } from '../../postgres/database.ts';
import type { Rows } from '../../postgres/rows.ts';
import { sql } from '../../postgres/sql.ts';
import type { GuardedSql } from '../../sql-guard/guard.ts';
import type { ReadStatement } from '../../sql-guard/read.ts';
import { callerSql, paging, params } from '../inputs.ts';
import { INDEXES_UNJUDGED, lockNote } from '../locked.ts';
import { joinNotes } from '../notes.ts';
import { guardedExplain, guardIndex, hypopgSchema, NO_HYPOPG, withIndexes } from '../query/explain-plan.ts';
import { readTool } from '../tool.ts';
import { createIndex, unindexedForeignKeys } from './foreign-keys.ts';
import { type Candidate, candidatesOf, type PlanNode } from './plan-candidates.ts';
import { namedMembers, tableMembers } from './scope.ts';

/** Each costs a planning of the statement. */
const MAX_CANDIDATES = 20;
/** An index slows every write, so it must cut the cost to this share or less. */
const WORTHWHILE = 0.9;

type Suggestion = Omit<Candidate, 'as_text'> & { fix: string; cost_after?: number };

export const suggestIndexes = readTool({
  name: 'suggest_indexes',
  description: 'Indexes for `sql`, costed with HypoPG if installed. Without `sql`, from statistics and foreign keys.',
  input: { sql: callerSql.optional(), params, ...paging },
  volatile: ['reason', 'cost_before', 'cost_after'],
  run: (db, { sql, params, ...page }) => (sql ? forStatement(db, sql, params, page) : fromStatistics(db, page)),
});

async function fromStatistics(db: Database, page: Page): Promise<Rows> {
  const members = await tableMembers(db);
  const rows = await db.page(
    sql`
      select schema, name as table, columns, format('No index serves the foreign key %I.', conname) as reason, fix
      from ${unindexedForeignKeys(db, namedMembers(members))} k
      union all
      select t.schema, t.name, null, format('%s sequential scans read %s rows each, against %s index scans.',
               sum(s.seq_scan), round(sum(s.seq_tup_read) / sum(s.seq_scan)), coalesce(sum(s.idx_scan), 0)), null
      from ${members} t join pg_stat_all_tables s on s.relid = t.member group by 1, 2
      having sum(s.seq_scan) >= greatest(10, sum(s.idx_scan)) and sum(s.seq_tup_read) >= 10000 * sum(s.seq_scan)
      order by 1, 2, 3`,
    page,
  );
  return rows.withNote(
    joinNotes([
      'Statistics name tables, not columns. Find the statements with top_queries, and pass one as `sql`, with typical `params`.',
      await lockNote(db, INDEXES_UNJUDGED),
    ]),
  );
}

async function forStatement(
  db: Database,
  statement: ReadStatement,
  params: unknown[] | undefined,
  page: Page,
): Promise<Rows> {
  const explain = await guardedExplain(db, statement, 'verbose, format json');
  const plan = await planOf(db, explain, { params });
  const missing = await missingIndexes(db, candidatesOf(plan));
  const hypopg = await hypopgSchema(db);

  const suggestions: Suggestion[] = [];
  for (const index of missing.slice(0, MAX_CANDIDATES)) {
    if (!(await isAllowed(db, index))) continue;
    const after = hypopg && (await planOf(db, explain, { params, ...withIndexes(hypopg, [index]) }));
    if (!after) suggestions.push(index);
    else if (after['Total Cost'] <= WORTHWHILE * plan['Total Cost'])
      suggestions.push({ ...index, cost_after: after['Total Cost'] });
  }
  const rows = await db.page(
    sql`
      select schema, name as table, columns, reason, fix, ${plan['Total Cost']}::float8 as cost_before, cost_after
      from jsonb_to_recordset(${JSON.stringify(suggestions)}::jsonb)
           s (schema text, name text, columns text[], reason text, fix text, cost_after float8)
      order by cost_after, 1, 2, 3`,
    page,
  );
  const basis = hypopg
    ? "Each was tried alone, and cuts the planner's estimate by a tenth or more."
    : `These come from the plan, untested: the planner may not use them. ${NO_HYPOPG}`;
  const rest = missing.length > MAX_CANDIDATES ? ` Only ${MAX_CANDIDATES} of ${missing.length} were considered.` : '';
  return rows.withNote(basis + rest);
}

async function planOf(db: Database, explain: GuardedSql, options: QueryOptions): Promise<PlanNode> {
  const [row] = (await db.query(explain, options)).objects<{ 'QUERY PLAN': [{ Plan: PlanNode }] }>();
  if (!row) throw new CutoverError('too_large', 'The plan is too large to work on.', 'Raise `limits.maxBytes`.');
  const { Plan } = row['QUERY PLAN'][0];
  return { ...Plan, 'Total Cost': Number(String(Plan['Total Cost'])) };
}

/** The candidates on the product's own tables that no index starts with, largest table first. A partition's go to its root. */
async function missingIndexes(db: Database, candidates: Candidate[]): Promise<Suggestion[]> {
  return db.objects<Suggestion>(sql`
    select t.schema, t.name, w.columns, min(w.reason) as reason, ${createIndex(sql`w.columns`)} as fix
    from jsonb_to_recordset(${JSON.stringify(candidates)}::jsonb) w (schema name, name name, columns text[], as_text text[], reason text)
    join pg_namespace n on n.nspname = w.schema join pg_class c on (c.relnamespace, c.relname) = (n.oid, w.name)
    join ${namedMembers(await tableMembers(db))} t on t.oid = coalesce(pg_partition_root(c.oid), c.oid),
    lateral (
      select array_agg(a.attnum order by u.position) as attnums
      from unnest(w.columns) with ordinality u (name, position)
      join pg_attribute a on a.attrelid = c.oid and a.attname = u.name and a.attnum > 0 join pg_type y on y.oid = a.atttypid
      where y.typcategory <> 'G' and (u.name <> all(w.as_text) or y.typcategory = 'S')) k
    where cardinality(k.attnums) = cardinality(w.columns) and not exists (
      select from pg_index i join pg_class x on x.oid = i.indexrelid join pg_am am on am.oid = x.relam
      where i.indrelid = c.oid and i.indisvalid and i.indpred is null and am.amname = 'btree'
        and (i.indkey::int2[])[0:least(cardinality(k.attnums), i.indnkeyatts) - 1] = k.attnums)
    group by t.schema, t.name, t.quoted, t.relkind, w.columns order by sum(c.relpages) desc, 1, 2, 3`);
}

/** A trusted view can filter on a column that the caller is denied. */
async function isAllowed(db: Database, index: Suggestion): Promise<boolean> {
  try {
    await guardIndex(db, index);
    return true;
  } catch (error) {
    if (error instanceof CutoverError && error.code === 'denied') return false;
    throw error;
  }
}
