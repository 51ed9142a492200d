import type { BuiltInTool } from '../tool.ts';
import { listTargets, whoami } from './caller.ts';

export const targets: readonly BuiltInTool[] = [listTargets, whoami];
