import type { BuiltInTool } from '../tool.ts';
import { columnStats } from './column-stats.ts';
import { explainQuery } from './explain.ts';
import { checkQuery, query as runQuery } from './statements.ts';
import { countRows, sampleRows } from './table-rows.ts';

export const query: readonly BuiltInTool[] = [runQuery, checkQuery, explainQuery, sampleRows, countRows, columnStats];
