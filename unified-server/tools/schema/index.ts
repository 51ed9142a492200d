import type { BuiltInTool } from '../tool.ts';
import { describeTable, listSchemas, listTables } from './tables.ts';

export const schema: readonly BuiltInTool[] = [listSchemas, listTables, describeTable];
