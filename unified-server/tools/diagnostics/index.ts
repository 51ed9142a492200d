import type { BuiltInTool } from '../tool.ts';

export const diagnostics: readonly BuiltInTool[] = [];
