import type { BuiltInTool } from '../tool.ts';
import { listSessions } from './sessions.ts';

export const activity: readonly BuiltInTool[] = [listSessions];
