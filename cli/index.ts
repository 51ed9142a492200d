// The package's root export. Extensions are required, so nothing that this imports may use top-level `await`.
import type * as isolation from './isolation.ts';

export { z } from 'zod';
export { CutoverError, type ErrorCode } from '../core/errors.ts';
export { type Case, type Criterion, type Finding, fail, pass, unknown } from '../decommission/criteria/criterion.ts';
export type { OurTools } from '../legacy-shims/presets/our-tools.ts';
export type { Preset } from '../legacy-shims/presets/preset.ts';
export { type OldTool, sqlOf, standIn } from '../legacy-shims/presets/stand-in.ts';
export { type Statement, type Table, tableOfColumns, tableOfObjects } from '../parity/format.ts';
export { type ToolSource, textResult } from '../unified-server/mcp/tool-source.ts';
export type { AdminDatabase, Database } from '../unified-server/postgres/database.ts';
export { identifier, type Sql, sql } from '../unified-server/postgres/sql.ts';
export { adminTool, readTool } from '../unified-server/tools/tool.ts';
export { defineExtension, type Extension } from './define-extension.ts';
export type { IsolationReport } from './isolation.ts';

/** `parity isolation` for a test suite. It loads the whole server, and so only when it is called. */
export const assertIsolation: typeof isolation.assertIsolation = async (options) =>
  (await import('./isolation.ts')).assertIsolation(options);
