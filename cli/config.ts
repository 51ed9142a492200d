import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { duration } from '../core/clock.ts';
import { type Environment, readConfigFile } from '../core/config-file.ts';
import { envFileIn, readEnvFile } from '../core/env-file.ts';
import { CutoverError, messageOf } from '../core/errors.ts';
import { logLevels } from '../core/logger.ts';
import { byName } from '../core/names.ts';
import { Secrets } from '../core/secrets.ts';
import { choiceFor } from '../core/words.ts';
import { criteriaSchema, type Settings } from '../decommission/settings.ts';
import { type LegacyConfig, legacySchema } from '../legacy-shims/config.ts';
import { presetNames } from '../legacy-shims/presets/dialect.ts';
import { locateNats, natsSchema } from '../streams/nats-config.ts';
import { retentionSchema } from '../streams/retention.ts';
import { checkRules } from '../unified-server/access/rules.ts';
import { proxyFields } from '../unified-server/access/sign-in-config.ts';
import { filesSchema } from '../unified-server/files/config.ts';
import { gatewayFields } from '../unified-server/gateway/config.ts';
import { checkGateway } from '../unified-server/gateway/consistency.ts';
import { addSecretsOf } from '../unified-server/mcp/address.ts';
import { DEFAULT_LIMITS, limitsOf, limitsSchema, productSchema } from '../unified-server/postgres/config.ts';
import { argumentNamesSchema } from '../unified-server/tools/argument-names.ts';
import { type Extensions, NO_EXTENSIONS, withExtension } from './extensions.ts';

/** Lets a statement that runs into its time limit still be answered. */
const DRAIN_MARGIN_MS = 2000;

const listen = z
  .union([z.string(), z.int()])
  .transform((written, context) => {
    const [, host = '127.0.0.1', port] = String(written).match(/^(?:\[?(.+?)\]?:)?(\d+)$/) ?? [];
    if (Number(port) <= 65_535) return { host, port: Number(port) };
    context.addIssue({ code: 'custom', message: 'must be HOST:PORT, such as 127.0.0.1:8787' });
    return z.NEVER;
  })
  .prefault('127.0.0.1:8787');

const legacyEntrySchema = legacySchema.safeExtend({ criteria: criteriaSchema.describe('Thresholds for retirement.') });

export type LegacyEntry = LegacyConfig & { criteria: Settings };

export const configSchema = z
  .strictObject({
    listen: listen.describe('`HOST:PORT`. Port 0 takes any free one.'),
    allowedHosts: z.array(z.string()).default([]).describe('Host names, beyond loopback, by which clients reach us.'),
    allowedOrigins: z.array(z.string()).default([]).describe('Host names, beyond loopback, of pages that may call us.'),
    ...proxyFields,
    logLevel: z.enum(logLevels).default('info').describe('The least that is written to stderr.'),
    drainTimeout: duration
      .optional()
      .describe('How long running calls get after SIGTERM. The default is 32s, or 2s more than a longer `timeoutMs`.'),
    dataDir: z.string().default('.cutover').describe('Holds the log and the state. Relative to this file.'),
    nats: natsSchema.optional().describe('Without it, the embedded store is the log and the state.'),
    retention: retentionSchema.prefault({}).describe('How much of the log is kept.'),
    redact: z.array(z.string()).default([]).describe('Arguments whose values never reach the log.'),
    argumentNames: argumentNamesSchema.describe('What the tools call their `product` and `instance` arguments.'),
    limits: limitsSchema.default({}).describe('For every product that does not set its own.'),
    products: byName(productSchema).prefault({}).describe('What callers choose with the `product` argument.'),
    legacy: byName(legacyEntrySchema).prefault({}).describe('Each is served at `/legacy/NAME/mcp`.'),
    extensions: z
      .array(z.string().min(1))
      .default([])
      .describe('Modules that add tools, presets and criteria. Relative to this file.'),
    files: filesSchema.prefault({}).describe('Quotas of the file relay.'),
    ...gatewayFields,
  })
  .transform((config, context) => {
    checkGateway(config, context);
    checkRules(config, context);
    const legacy = new Map<string, LegacyEntry>();
    for (const [name, entry] of config.legacy) {
      const instances = [...(config.products.get(entry.product)?.instances.keys() ?? [])];
      const instance = entry.instance ?? (instances.length === 1 ? instances[0] : undefined);
      const [key, known] = instances.length === 0 ? ['product', [...config.products.keys()]] : ['instance', instances];
      const given = key === 'product' ? entry.product : instance;
      if (instance !== undefined && instances.includes(instance)) legacy.set(name, { ...entry, instance });
      else
        context.addIssue({
          code: 'custom',
          path: ['legacy', name, key],
          message:
            given === undefined
              ? `must be one of: ${known.join(', ')}`
              : `no ${key} is named "${given}". ${choiceFor(given, known)}`,
        });
    }
    return { ...config, legacy };
  });

type Written = z.infer<typeof configSchema>;

/** `baseDir` is the folder that relative paths start from, and `dataDir` is absolute. */
export type Config = Omit<Written, 'extensions'> & { baseDir: string; extensions: Extensions };

export function loadConfig(path: string, environment: Environment): Config {
  const variables = { ...readEnvFile(envFileIn(dirname(path))), ...environment };
  const baseDir = dirname(path);
  const schema = configSchema.transform((config, context) =>
    locate(config, baseDir, extensionsOf(config, baseDir, context)),
  );
  return readConfigFile(path, schema, variables);
}

/** Loads the extensions, and checks the names that only they can settle. */
function extensionsOf(config: Written, baseDir: string, context: z.RefinementCtx): Extensions {
  const report = (path: PropertyKey[], message: string): void => context.addIssue({ code: 'custom', path, message });
  let extensions = NO_EXTENSIONS;
  for (const [index, path] of config.extensions.entries()) {
    try {
      extensions = withExtension(extensions, resolve(baseDir, path));
    } catch (error) {
      report(['extensions', index], messageOf(error));
    }
  }
  if (extensions.files.length < config.extensions.length) return extensions;

  const presets = [...presetNames, ...extensions.presets.keys()];
  for (const [name, { preset, criteria }] of config.legacy) {
    if (!presets.includes(preset))
      report(['legacy', name, 'preset'], `no preset is named "${preset}". ${choiceFor(preset, presets)}`);
    for (const { id } of extensions.criteria.filter(({ id }) => criteria.manual.has(id)))
      report(['legacy', name, 'criteria', 'manual', id], "is the name of an extension's criterion");
  }
  return extensions;
}

export function locate(config: Written, baseDir: string, extensions = NO_EXTENSIONS): Config {
  return {
    ...config,
    extensions,
    baseDir,
    dataDir: resolve(baseDir, config.dataDir),
    nats: config.nats && locateNats(config.nats, baseDir),
  };
}

export function legacyEntry(config: Config, name: string): LegacyEntry {
  const entry = config.legacy.get(name);
  if (entry) return entry;
  const hint = `Under \`legacy\`, the configuration has: ${[...config.legacy.keys()].join(', ') || 'nothing'}.`;
  throw new CutoverError('not_found', `No legacy server is named "${name}".`, hint);
}

export function drainMsOf(config: Config): number {
  const limits = [...config.products.values()].map((product) => limitsOf(config, product).timeoutMs);
  return config.drainTimeout ?? Math.max(DEFAULT_LIMITS.timeoutMs, ...limits) + DRAIN_MARGIN_MS;
}

export function secretsOf(config: Config): Secrets {
  const secrets = new Secrets(config.redact);
  for (const { instances } of config.products.values()) {
    for (const { url } of instances.values()) secrets.add(url.password);
  }
  for (const entry of config.legacy.values()) {
    secrets.add(entry.token);
    addSecretsOf(entry, secrets);
  }
  for (const server of config.servers.values()) addSecretsOf(server, secrets);
  return secrets;
}
