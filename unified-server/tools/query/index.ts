import type { BuiltInTool } from '../tool.ts';
import { explainQuery } from './explain.ts';
import { checkQuery, query as runQuery } from './statements.ts';

export const query: readonly BuiltInTool[] = [runQuery, checkQuery, explainQuery];
