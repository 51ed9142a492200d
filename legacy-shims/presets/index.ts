import { z } from 'zod';
import { mappingSchema } from '../mapping.ts';
import { dbhub } from './dbhub.ts';
import { defaultPreset } from './default.ts';
import { mappedPreset } from './mapped.ts';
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

/** The keys of a legacy server's entry that say how it speaks. */
export const dialectSchema = z.object({
  preset: z.enum(presetNames).default('default').describe("The legacy server's tool names and result format."),
  mapping: mappingSchema.optional().describe("How an in-house server's names and rows differ from ours."),
});

export function presetOf(shim: string, { preset, mapping }: z.infer<typeof dialectSchema>): Preset {
  return mapping ? mappedPreset(shim, mapping) : presets[preset];
}
