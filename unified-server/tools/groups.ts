import { activity } from './activity/index.ts';
import { admin } from './admin/index.ts';
import { diagnostics } from './diagnostics/index.ts';
import { query } from './query/index.ts';
import { saved } from './saved/index.ts';
import { schema } from './schema/index.ts';
import { security } from './security/index.ts';
import { targets } from './targets/index.ts';
import type { BuiltInTool } from './tool.ts';

/** Every built-in tool, by group. */
export const groups: Record<string, readonly BuiltInTool[]> = {
  targets,
  schema,
  security,
  query,
  saved,
  activity,
  diagnostics,
  admin,
};
