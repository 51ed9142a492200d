import type { BuiltInTool } from '../tool.ts';
import { deleteSavedQuery, getSavedQuery, listSavedQueries, runSavedQuery, saveQuery } from './saved-queries.ts';

export const saved: readonly BuiltInTool[] = [
  listSavedQueries,
  getSavedQuery,
  runSavedQuery,
  saveQuery,
  deleteSavedQuery,
];
