import { z } from 'zod';
import { CutoverError, messageOf } from '../core/errors.ts';
import { loadModule, type ModuleFile } from '../core/module-file.ts';
import { plainName } from '../core/names.ts';
import type { Criterion } from '../decommission/criteria/criterion.ts';
import { builtInCriteria } from '../decommission/settings.ts';
import { presetNames } from '../legacy-shims/presets/dialect.ts';
import type { OwnPresets } from '../legacy-shims/presets/index.ts';
import { toolName } from '../unified-server/gateway/config.ts';
import { toolNames } from '../unified-server/tools/groups.ts';
import { schemaOf } from '../unified-server/tools/published.ts';
import type { BuiltInTool } from '../unified-server/tools/tool.ts';
import { type Extension, INSTALLATION } from './define-extension.ts';

/** All that a user's modules add. */
export interface Extensions {
  files: readonly ModuleFile[];
  tools: readonly BuiltInTool[];
  presets: OwnPresets;
  criteria: readonly Criterion[];
}

export const NO_EXTENSIONS: Extensions = { files: [], tools: [], presets: new Map(), criteria: [] };

/** `known`, with what the module at `path` adds. */
export function withExtension(known: Extensions, path: string): Extensions {
  const { file, exported } = load(path);
  const issues = extensionSchema().safeParse(exported).error?.issues ?? [];
  if (issues.length > 0)
    throw invalid(path, issues.map(({ path, message }) => `${['default', ...path].join('.')}: ${message}`).join('; '));

  // As exported, since a parsed copy would lose a method's `this`.
  const { tools = [], presets = {}, criteria = [] } = exported as Extension;
  const all = { tools: [...known.tools, ...tools], criteria: [...known.criteria, ...criteria] };
  const clashes = [
    ...clashesOf(
      'tool',
      toolNames(),
      all.tools.map(({ name }) => name),
    ),
    ...clashesOf('preset', presetNames, [...known.presets.keys(), ...Object.keys(presets)]),
    ...clashesOf(
      'criterion',
      builtInCriteria,
      all.criteria.map(({ id }) => id),
    ),
  ];
  if (clashes.length > 0) throw invalid(path, clashes.join('; '));
  const added = Object.entries(presets).map(([name, preset]) => [name, { preset, file }] as const);
  return { ...all, files: [...known.files, file], presets: new Map([...known.presets, ...added]) };
}

function load(path: string): ReturnType<typeof loadModule> {
  try {
    return loadModule(path);
  } catch (error) {
    const awaits = (error as { code?: string } | undefined)?.code === 'ERR_REQUIRE_ASYNC_MODULE';
    const [reason] = awaits ? ['it, or a module that it imports, uses top-level await'] : messageOf(error).split('\n');
    throw invalid(path, `cannot be loaded: ${reason}`);
  }
}

/** Made on demand, as most configurations have no extension. */
function extensionSchema(): z.ZodType {
  const method = z.custom((value) => typeof value === 'function', 'must be a function');
  const input = z.record(z.string(), z.instanceof(z.ZodType, { error: 'must be a schema made with `z`' }));
  const tool = z.object({
    effect: z.enum(['read', 'admin'], 'is set by making the tool with readTool or adminTool'),
    name: toolName,
    description: z.string().min(1),
    input: input.transform(checkPublishable).optional(),
    volatile: z.array(z.string()).optional(),
    run: method,
  });
  const installation = z.literal(INSTALLATION, `imports another mcp-cutover than the running one, in ${INSTALLATION}`);
  return z.strictObject(
    {
      installation: installation.optional(),
      tools: z.array(tool).optional(),
      presets: z.record(plainName, z.object({ statementOf: method, tableOf: method, present: method })).optional(),
      criteria: z.array(z.object({ id: plainName, judge: method })).optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'must be exported, as defineExtension({ … })' : undefined) },
  );
}

/** One tool whose arguments have no JSON Schema would fail the listing of all. */
function checkPublishable(shape: z.ZodRawShape, context: z.RefinementCtx): void {
  try {
    schemaOf(z.object(shape));
  } catch (error) {
    context.addIssue({ code: 'custom', message: messageOf(error) });
  }
}

function clashesOf(kind: string, builtIn: readonly string[], own: readonly string[]): string[] {
  return own.flatMap((name, index) => {
    if (builtIn.includes(name)) return `"${name}" is the name of a built-in ${kind}`;
    return own.indexOf(name) < index ? `the ${kind} "${name}" is defined twice` : [];
  });
}

function invalid(path: string, problem: string): CutoverError {
  return new CutoverError(
    'invalid_file',
    `${path}: ${problem}`,
    'Correct the extension. docs/extending.md has an example.',
  );
}
