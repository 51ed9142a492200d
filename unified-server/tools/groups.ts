import { listSessions } from './activity/sessions.ts';
import { terminateSession } from './admin/signals.ts';
import { checkQuery, explainQuery, query } from './query/statements.ts';
import { describeTable, listSchemas, listTables } from './schema/tables.ts';
import { listTargets, whoami } from './targets/caller.ts';
import type { BuiltInTool } from './tool.ts';

/** Every built-in tool, by group. */
export const groups: Record<string, readonly BuiltInTool[]> = {
  targets: [listTargets, whoami],
  schema: [listSchemas, listTables, describeTable],
  query: [query, checkQuery, explainQuery],
  activity: [listSessions],
  admin: [terminateSession],
};
