import { z } from 'zod';
import { scopes } from '../unified-server/access/principal.ts';
import { addressFields, checkAddress } from '../unified-server/mcp/address.ts';
import { dialectSchema } from './presets/dialect.ts';

export const legacySchema = z
  .strictObject({
    ...addressFields,
    ...dialectSchema.shape,
    resourceBase: z
      .url({ protocol: /^postgres(ql)?$/, error: 'must be a postgres:// URL' })
      .optional()
      .describe("For `server-postgres`, where `args` do not show its database URL: the start of its resources' URIs."),
    token: z.string().min(1).optional().describe('The old static token. It opens this path only.'),
    scopes: z.array(z.enum(scopes)).default([]).describe('What the old token may do beyond reading.'),
    product: z.string().describe('The product that takes its place.'),
    instance: z.string().optional().describe('May be left out where the product has only one.'),
  })
  .superRefine(checkAddress)
  .refine(({ preset, mapping }) => !mapping || preset === 'default', {
    path: ['mapping'],
    error: 'goes only with the default preset',
  });

/** A legacy server's entry, with its instance filled in. */
export type LegacyConfig = z.infer<typeof legacySchema> & { instance: string };
