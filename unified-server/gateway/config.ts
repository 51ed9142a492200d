import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { byName } from '../../core/names.ts';
import { signInSchema } from '../access/sign-in-config.ts';
import { serverFileFields } from '../files/config.ts';
import { addressFields, checkAddress } from '../mcp/address.ts';
import { checkCredentials, credentialFields } from './credentials.ts';

const enabled = z.boolean().default(true).describe('`false` switches it off.');
const names = (about: string) => z.array(z.string().min(1)).describe(about);
export const toolName = z.string().regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits, "_", "." or "-"');

const filter = {
  include: names('Only these tools, prompts and resources. `*` stands for any text.').optional(),
  exclude: names('Not these. It wins over `include`.').default([]),
};

const exposure = z
  .enum(['full', 'dynamic'])
  .optional()
  .describe('`dynamic` offers three fixed tools, to search, describe and call, in place of the list.');

const serverSchema = z
  .strictObject({
    ...addressFields,
    ...credentialFields,
    ...serverFileFields,
    enabled,
    prefix: z
      .string()
      .regex(/^[\w.-]*$/, 'may hold only letters, digits, "_", "." and "-"')
      .optional()
      .describe(
        'Goes before its names, with `__`. The default is the server\'s name, and `""` keeps them as they are.',
      ),
    perCaller: z.boolean().default(false).describe('One connection, or one process, for each token.'),
    maxCalls: z.int().min(1).default(1000).describe('Calls that may be under way on one connection. More get `busy`.'),
  })
  .superRefine(checkAddress)
  .superRefine(checkCredentials);

const overrideSchema = z.strictObject({
  name: toolName.optional().describe('Replaces the name, prefix and all.'),
  description: z.string().optional().describe('Replaces the description.'),
  annotations: z.record(z.string(), z.json()).default({}).describe('Each replaces the annotation of its name.'),
  pin: z
    .record(z.string(), z.json())
    .default({})
    .describe('Arguments with fixed values. Callers neither see nor set them.'),
});

const middlewareSchema = z
  .strictObject({
    rateLimit: z
      .strictObject({ calls: z.int().min(1).describe('How many.'), per: duration.describe('In what time.') })
      .optional()
      .describe('For each token.'),
    timeout: duration.optional().describe('Cancels a call that takes longer.'),
    module: z
      .string()
      .optional()
      .describe('A JavaScript file whose default export is `(call, context, next) => answer`.'),
  })
  .refine((entry) => Object.keys(entry).length === 1, 'needs exactly one of `rateLimit`, `timeout` and `module`');

const namespaceSchema = z.strictObject({
  servers: names('Under `servers`, or built in: `postgres`, `postgres.schema` and so on.'),
  enabled,
  ...filter,
  tools: z.record(z.string(), overrideSchema).default({}).describe('Overrides, by the prefixed name.'),
  middleware: z.array(middlewareSchema).default([]).describe('What a call passes through, the first outermost.'),
});

const endpointSchema = z.strictObject({ namespaces: names('Under `namespaces`, or built in.'), exposure });

const profileSchema = z.strictObject({
  namespaces: names('Only these. The default is all that the endpoint has.').optional(),
  ...filter,
  exposure,
});

/** The keys of a configuration that describe the gateway. They are read again whenever the file changes. */
export const gatewayFields = {
  name: z
    .string()
    .min(1)
    .max(100)
    .optional()
    .describe("Shown in other gateways' logs. The default is the host's name."),
  servers: byName(serverSchema).prefault({}).describe('Other MCP servers. Their tools appear as `NAME__tool`.'),
  namespaces: byName(namespaceSchema).prefault({}).describe('Groups of servers, with filters and overrides.'),
  endpoints: byName(endpointSchema).prefault({}).describe('Each is served at `/mcp/NAME`.'),
  profiles: byName(profileSchema).prefault({}).describe('What a token created with `--profile` sees, on any endpoint.'),
  signIn: signInSchema.optional().describe("Takes an identity provider's JWTs beside our own tokens."),
};

export type GatewayConfig = z.infer<z.ZodObject<typeof gatewayFields>> & {
  extensions?: { tools: readonly { name: string }[] };
};
export type ServerConfig = z.infer<typeof serverSchema>;
export type NamespaceConfig = z.infer<typeof namespaceSchema>;
export type EndpointConfig = z.infer<typeof endpointSchema>;
export type ProfileConfig = z.infer<typeof profileSchema>;
export type Override = z.infer<typeof overrideSchema>;
export type MiddlewareConfig = z.infer<typeof middlewareSchema>;

/** All database tools, and each group of them. Each is both a server and a namespace. */
export const BUILT_IN = 'postgres';
/** The group of the tools that extensions add. */
export const OWN_GROUP = `${BUILT_IN}.own`;
export const builtInNames = [
  BUILT_IN,
  ...['targets', 'schema', 'security', 'query', 'saved', 'activity', 'diagnostics', 'admin'].map(
    (group) => `${BUILT_IN}.${group}`,
  ),
  OWN_GROUP,
];

/** The groups of the built-in tools overlap with the whole, and are the same tools. */
export function ownerOf(server: string): string {
  return builtInNames.includes(server) ? BUILT_IN : server;
}

export function namespaceOf(config: GatewayConfig, name: string): NamespaceConfig {
  return config.namespaces.get(name) ?? { servers: [name], enabled: true, exclude: [], tools: {}, middleware: [] };
}

/** With its separator. */
export function prefixOf(config: GatewayConfig, server: string): string {
  const prefix = builtInNames.includes(server)
    ? ''
    : (config.servers.get(server)?.prefix ?? server.replace(/[^\w.-]/g, '_'));
  return prefix && `${prefix}__`;
}
