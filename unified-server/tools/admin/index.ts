import type { BuiltInTool } from '../tool.ts';
import { terminateSession } from './signals.ts';

export const admin: readonly BuiltInTool[] = [terminateSession];
