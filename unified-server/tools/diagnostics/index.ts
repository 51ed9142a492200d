import { topQueries } from '../activity/top-queries.ts';
import type { BuiltInTool } from '../tool.ts';
import { estimateBloat } from './bloat.ts';
import { healthCheck } from './health.ts';
import { indexProblems } from './indexes.ts';
import { ioStats } from './io.ts';
import { lintSchema } from './lint.ts';
import { replicationStatus } from './replication.ts';
import { listSettings } from './settings.ts';
import { suggestIndexes } from './suggest-indexes.ts';
import { cacheStats, storageSizes, tableStats } from './tables.ts';
import { vacuumStatus } from './vacuum.ts';

export const diagnostics: readonly BuiltInTool[] = [
  topQueries,
  tableStats,
  indexProblems,
  suggestIndexes,
  storageSizes,
  estimateBloat,
  vacuumStatus,
  cacheStats,
  ioStats,
  replicationStatus,
  listSettings,
  healthCheck,
  lintSchema,
];
