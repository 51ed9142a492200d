import { z } from 'zod';
import { digestOf } from '../../core/digest.ts';
import { byName } from '../../core/names.ts';
import { isSystemSchema, splitName } from '../sql-guard/policy.ts';
import { databaseUrl } from './url.ts';

const limitFields = {
  maxRows: z.int().min(1).max(10_000_000).describe('Rows in one answer.'),
  maxBytes: z
    .int()
    .min(256)
    .max(2 ** 27)
    .describe('Bytes in one answer.'),
  timeoutMs: z.int().min(1).max(3_600_000).describe('How long a statement may run.'),
  connections: z.int().min(1).max(1000).describe('Connections to one instance.'),
  maxWaiting: z.int().min(0).describe('Calls of one token that may wait for a connection to one instance.'),
};

export const limitsSchema = z.strictObject(limitFields).partial();

export type Limits = Required<z.infer<typeof limitsSchema>>;

export const DEFAULT_LIMITS: Limits = {
  maxRows: 1000,
  maxBytes: 262_144,
  timeoutMs: 30_000,
  connections: 10,
  maxWaiting: 1000,
};

const names = (about: string) => z.array(z.string().min(1)).default([]).describe(about);

const denials = (form: string, fewestParts: number, about: string) => {
  const fits = (written: string): boolean =>
    [0, 1].includes(splitName(written).length - fewestParts) && !written.includes('*');
  return z
    .array(z.string().refine(fits, `must be written as ${form}, with no wildcard`))
    .default([])
    .describe(about);
};

export const productSchema = z.strictObject({
  description: z.string().optional().describe('Shown by `list_targets`, to help a caller choose.'),
  schemas: z
    .array(
      z
        .string()
        .min(1)
        .refine((name) => !isSystemSchema(name), 'is a system schema'),
    )
    .min(1)
    .default(['public'])
    .describe('All that the product can see, in the order in which names are looked up. `["*"]` is every schema.'),
  instances: byName(z.strictObject({ url: databaseUrl.describe('A `postgres://` URL.') })).refine(
    (instances) => instances.size > 0,
    'needs at least one instance',
  ),
  limits: limitsSchema.default({}).describe('Overrides the general limits.'),
  allowFunctions: names('Functions, as `schema.name`, that run without being judged.'),
  allowViews: names('Views, as `schema.name`, that are read without judging their definitions.'),
  denyTables: denials('schema.table', 1, 'Tables and views, as `schema.table`, that no call may read.'),
  denyColumns: denials('schema.table.column', 2, 'Columns, as `schema.table.column`, that no call may read.'),
});

export type ProductConfig = z.infer<typeof productSchema>;

export interface ProductsConfig {
  limits: Partial<Limits>;
  products: ReadonlyMap<string, ProductConfig>;
}

export function limitsOf(config: ProductsConfig, product: ProductConfig): Limits {
  return { ...DEFAULT_LIMITS, ...config.limits, ...product.limits };
}

/** Each `product/instance`, with a digest that changes when it could answer differently. Passwords are no part of it. */
export function targetDigests(config: ProductsConfig): Record<string, string> {
  return Object.fromEntries(
    [...config.products].flatMap(([name, product]) => {
      const { instances, description: _, ...settings } = product;
      const limits = limitsOf(config, product);
      return [...instances].map(([instance, { url }]) => [
        `${name}/${instance}`,
        digestOf({ ...settings, limits, database: url.label, options: url.client.options }),
      ]);
    }),
  );
}
