import type { BuiltInTool } from '../tool.ts';
import { reindex } from './reindex.ts';
import { cancelQuery, terminateSession } from './signals.ts';
import { resetStats } from './statistics.ts';
import { vacuumTable } from './vacuum.ts';

export const admin: readonly BuiltInTool[] = [cancelQuery, terminateSession, vacuumTable, reindex, resetStats];
