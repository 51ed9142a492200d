import type { BuiltInTool } from '../tool.ts';

export const saved: readonly BuiltInTool[] = [];
