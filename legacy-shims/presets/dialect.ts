// Apart from the presets themselves, which a server without shims would otherwise load at its start.
import { z } from 'zod';
import { mappingSchema } from '../mapping.ts';

export const presetNames = ['default', 'server-postgres', 'dbhub', 'toolbox'] as const;

/** The keys of a legacy server's entry that say how it speaks. */
export const dialectSchema = z.object({
  preset: z
    .string()
    .default('default')
    .meta({ examples: presetNames })
    .describe(
      `The legacy server's tool names and result format: ${presetNames.map((name) => `\`${name}\``).join(', ')}, or an extension's.`,
    ),
  mapping: mappingSchema.optional().describe("How an in-house server's names and rows differ from ours."),
});
