import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { quoted } from '../../postgres/sql.ts';
import { parseStatements } from '../../sql-guard/parse.ts';
import { readStatement } from '../../sql-guard/read.ts';
import { fullName } from '../../sql-guard/rules.ts';
import { columnNames, params, tableName } from '../inputs.ts';
import { findRelation, type Relation } from '../relations.ts';
import { chosenSchemas, schemaName } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { readableColumns, selectList } from './readable-columns.ts';

/** All that the parser reports of `select where …`. */
const PARTS_OF_A_CONDITION = ['whereClause', 'limitOption', 'op'];

const where = z.string().transform(readCondition).optional().describe('SQL condition');

/** Parsed alone, a text cannot close our parenthesis, or add a clause that changes what is counted. */
function readCondition(written: string): string | undefined {
  if (written.trim() === '') return undefined;
  const condition = written.replace(/^\s*where(?=[\s(])/i, '').replace(/;\s*$/, '');
  const { text } = readStatement(`select where ${condition}`);
  const parts = parseStatements(text).flatMap((node) => ('SelectStmt' in node ? Object.keys(node.SelectStmt) : []));
  if (parts.every((part) => PARTS_OF_A_CONDITION.includes(part))) return condition;
  throw new CutoverError('invalid_arguments', '`where` holds more than a condition.', 'Use `query` for other clauses.');
}

function fromWhere({ schema, name }: Relation, condition: string | undefined): string {
  // The line break ends a trailing comment.
  return `from ${quoted(schema, name)}${condition === undefined ? '' : ` where (${condition}\n)`}`;
}

export const sampleRows = readTool({
  name: 'sample_rows',
  description: 'The first rows of a table or view, by primary key, without denied columns.',
  input: {
    table: tableName,
    schema: schemaName,
    columns: columnNames,
    where,
    params,
    limit: z.int().min(1).default(10),
  },
  run: async (db, { table, schema, columns: wanted, where, params, limit }) => {
    const relation = await findRelation(db, table, chosenSchemas(db, schema));
    const { columns, key, note } = await readableColumns(db, relation, wanted);
    const order = key.length > 0 ? `order by ${selectList(key)}` : '';
    const text = `select ${selectList(columns)} ${fromWhere(relation, where)} ${order} limit ${limit + 1}`;
    return (await db.run(readStatement(text), { params, maxRows: limit })).withNote(note);
  },
});

export const countRows = readTool({
  name: 'count_rows',
  description: "Counts the rows of a table or view. `exact: false` gives the planner's estimate at once.",
  input: { table: tableName, schema: schemaName, where, params, exact: z.boolean().default(true) },
  run: async (db, { table, schema, where, params, exact }) => {
    const relation = await findRelation(db, table, chosenSchemas(db, schema));
    const head = exact ? 'select pg_catalog.count(*)' : 'explain (format json) select';
    const rows = await db.run(readStatement(`${head} ${fromWhere(relation, where)}`), { params });
    const [row] = rows.objects<{ count?: string; 'QUERY PLAN'?: [{ Plan: { 'Plan Rows': number } }] }>();
    if (!row) throw new CutoverError('too_large', 'The plan is past `limits.maxBytes`.', 'Count with `exact: true`.');
    return { table: fullName(relation), count: Number(row.count ?? row['QUERY PLAN']?.[0].Plan['Plan Rows']), exact };
  },
});
