import { defaultPreset } from './default.ts';
import type { Preset } from './preset.ts';

export const presets = { default: defaultPreset } satisfies Record<string, Preset>;

export const presetNames = Object.keys(presets) as (keyof typeof presets)[];
