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

/** The names of the built-in tools, and then of a user's own. */
export function toolNames(own: readonly { name: string }[] = []): string[] {
  return [...Object.values(groups).flat(), ...own].map(({ name }) => name);
}
