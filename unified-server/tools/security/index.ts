import type { BuiltInTool } from '../tool.ts';

export const security: readonly BuiltInTool[] = [];
