import type { Criterion } from '../decommission/criteria/criterion.ts';
import type { Preset } from '../legacy-shims/presets/preset.ts';
import type { BuiltInTool } from '../unified-server/tools/tool.ts';

/** What a module under `extensions` adds. */
export interface Extension {
  /** Each made by `readTool` or `adminTool`. */
  tools?: readonly BuiltInTool[];
  /** By the name that a legacy server's `preset` gives. */
  presets?: Readonly<Record<string, Preset>>;
  /** Judged for every legacy server, before `approval`. */
  criteria?: readonly Criterion[];
}

/** Tells two installations apart, since neither recognises the other's errors or SQL. */
export const INSTALLATION = import.meta.dirname;

/** Makes the default export of a module under `extensions`. */
export function defineExtension(extension: Extension): Extension {
  return Object.assign({ installation: INSTALLATION }, extension);
}
