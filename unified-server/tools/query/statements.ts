import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { readStatement } from '../../sql-guard/read.ts';
import { fullName } from '../../sql-guard/rules.ts';
import { callerSql, params } from '../inputs.ts';
import { readTool } from '../tool.ts';

export const query = readTool({
  name: 'query',
  description:
    'Runs one read-only SQL statement. Cells are exact: bigint and numeric come as strings. `truncated` says that rows were left out.',
  input: { sql: callerSql, params, maxRows: z.int().min(1).optional() },
  run: async (db, { sql, params, maxRows }) => db.query(await db.guard(sql), { params, maxRows }),
});

export const checkQuery = readTool({
  name: 'check_query',
  description: 'Says whether `query` would accept a statement, and which tables it names, without running it.',
  input: { sql: callerSql },
  run: async (db, { sql }) => {
    const { relations, parameterCount } = await db.guard(sql);
    return { allowed: true, tables: [...new Set(relations.map(fullName))].sort(), parameters: parameterCount };
  },
});

export const explainQuery = readTool({
  name: 'explain_query',
  description: "A SELECT's plan. With `analyze` it runs the statement, and adds real rows and times.",
  input: { sql: callerSql, params, analyze: z.boolean().default(false) },
  run: async (db, { sql, params, analyze }) => {
    if (sql.kind !== 'select')
      throw new CutoverError('invalid_arguments', 'Only a SELECT has a plan.', 'Leave out EXPLAIN.');
    const explain = readStatement(`explain (analyze ${analyze}, buffers ${analyze}) ${sql.text}`);
    return db.query(await db.guard(explain), { params });
  },
});
