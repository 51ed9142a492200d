import { z } from 'zod';
import { fullName } from '../../sql-guard/rules.ts';
import { callerSql, params } from '../inputs.ts';
import { readTool } from '../tool.ts';

export const query = readTool({
  name: 'query',
  description:
    'Runs one read-only SQL statement. Cells are exact: bigint and numeric come as strings. `truncated` says that rows were left out.',
  input: { sql: callerSql, params, maxRows: z.int().min(1).optional() },
  run: (db, { sql, params, maxRows }) => db.run(sql, { params, maxRows }),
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
