import type { BuiltInTool } from '../tool.ts';
import { listTargets, whoami } from './caller.ts';
import { databaseOverview } from './overview.ts';

export const targets: readonly BuiltInTool[] = [listTargets, whoami, databaseOverview];
