import type { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import type { ModuleFile } from '../../core/module-file.ts';
import { dbhub } from './dbhub.ts';
import { defaultPreset } from './default.ts';
import type { dialectSchema, presetNames } from './dialect.ts';
import { mappedPreset } from './mapped.ts';
import type { Preset } from './preset.ts';
import { serverPostgres } from './server-postgres.ts';
import { toolbox } from './toolbox.ts';

export const presets = {
  default: defaultPreset,
  'server-postgres': serverPostgres,
  dbhub,
  toolbox,
} satisfies Record<(typeof presetNames)[number], Preset>;

/** The presets that extensions add, by name. */
export type OwnPresets = ReadonlyMap<string, { preset: Preset; file: ModuleFile }>;

export function presetOf(shim: string, { preset, mapping }: z.infer<typeof dialectSchema>, own: OwnPresets): Preset {
  if (mapping) return mappedPreset(shim, mapping);
  const found = Object.hasOwn(presets, preset) ? presets[preset as keyof typeof presets] : own.get(preset)?.preset;
  if (found) return found;
  throw new CutoverError('not_found', `No preset is named "${preset}".`, 'Give the extension that defines it.');
}
