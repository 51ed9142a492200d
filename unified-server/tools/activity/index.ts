import type { BuiltInTool } from '../tool.ts';
import { listLocks } from './locks.ts';
import { maintenanceProgress } from './progress.ts';
import { connectionSummary, listSessions } from './sessions.ts';

export const activity: readonly BuiltInTool[] = [listSessions, connectionSummary, listLocks, maintenanceProgress];
