import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { readStatement } from '../../sql-guard/read.ts';
import { callerSql, params } from '../inputs.ts';
import { readTool } from '../tool.ts';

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
