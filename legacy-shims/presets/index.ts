import { dbhub } from './dbhub.ts';
import { defaultPreset } from './default.ts';
import type { Preset } from './preset.ts';
import { serverPostgres } from './server-postgres.ts';
import { toolbox } from './toolbox.ts';

export const presets = {
  default: defaultPreset,
  'server-postgres': serverPostgres,
  dbhub,
  toolbox,
} satisfies Record<string, Preset>;

export const presetNames = Object.keys(presets) as (keyof typeof presets)[];
