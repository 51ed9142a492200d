import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { callerSql, params } from '../inputs.ts';
import { findRelation } from '../relations.ts';
import { readTool } from '../tool.ts';
import {
  guardedExplain,
  guardIndex,
  type HypotheticalIndex,
  hypopgSchema,
  NO_HYPOPG,
  withIndexes,
} from './explain-plan.ts';

const index = z.strictObject({ table: z.string(), columns: z.array(z.string().min(1)).min(1).max(32) });

export const explainQuery = readTool({
  name: 'explain_query',
  description: "A SELECT's plan. `analyze` runs it. `indexes` are hypothetical (HypoPG).",
  input: {
    sql: callerSql,
    params,
    analyze: z.boolean().default(false),
    format: z.enum(['text', 'json']).default('text'),
    indexes: z.array(index).max(20).optional(),
  },
  run: async (db, { sql, params, analyze, format, indexes = [] }) => {
    if (analyze && indexes.length > 0) {
      const message = 'A statement cannot run on hypothetical indexes.';
      throw new CutoverError('invalid_arguments', message, 'Leave out `analyze` or `indexes`.');
    }
    // HypoPG stands aside wherever the word `analyze` appears, even as `analyze false`.
    const explain = await guardedExplain(db, sql, `${analyze ? 'analyze, buffers, ' : ''}format ${format}`);
    if (indexes.length === 0) return db.query(explain, { params });

    const wanted: HypotheticalIndex[] = [];
    for (const { table, columns } of indexes) {
      const found = { ...(await findRelation(db, table)), columns };
      await guardIndex(db, found);
      wanted.push(found);
    }
    const hypopg = await hypopgSchema(db);
    if (hypopg !== undefined) return db.query(explain, { params, ...withIndexes(hypopg, wanted) });
    return (await db.query(explain, { params })).withNote(`This is the plan without \`indexes\`. ${NO_HYPOPG}`);
  },
});
