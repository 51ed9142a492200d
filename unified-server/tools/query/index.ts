import type { BuiltInTool } from '../tool.ts';
import { checkQuery, explainQuery, query as runQuery } from './statements.ts';

export const query: readonly BuiltInTool[] = [runQuery, checkQuery, explainQuery];
