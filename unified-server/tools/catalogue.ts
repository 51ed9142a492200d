import type { z } from 'zod';
import { buildDigest } from '../../core/build.ts';
import { CutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { ModuleFile } from '../../core/module-file.ts';
import { asOwnStep } from '../../core/overwork.ts';
import type { State } from '../../streams/state.ts';
import {
  type Answer,
  type CallContext,
  failure,
  type TargetName,
  type Tool,
  type ToolCall,
  type ToolSource,
  textResult,
} from '../mcp/tool-source.ts';
import { DEFAULT_LIMITS } from '../postgres/config.ts';
import { AdminDatabase, Database } from '../postgres/database.ts';
import { type Tenancy, tenancyOf } from '../postgres/neighbours.ts';
import { Rows } from '../postgres/rows.ts';
import type { Profile, Target } from '../postgres/target.ts';
import type { Targets } from '../postgres/targets.ts';
import type { ArgumentNames } from './argument-names.ts';
import { groups } from './groups.ts';
import { inputOf, parseArguments, publish } from './published.ts';
import type { AdminCall, BuiltInTool, Call, Output } from './tool.ts';

const MAX_SHOWN_NAME = 100;

interface CatalogueOptions {
  targets: Targets;
  argumentNames: ArgumentNames;
  /** Lets calls leave the product out. Only for a server that has no other. */
  defaultProduct?: string;
  /** A user's own tools, which are dealt with as ours are, and the files that count toward the build. */
  extensions: { tools: readonly BuiltInTool[]; files: readonly ModuleFile[] };
  state: State;
  logger: Logger;
}

interface Entry {
  tool: BuiltInTool;
  input: z.ZodObject;
}

/** The built-in tools. Scope, grant, arguments and limits are dealt with here, once, before any handler runs. */
export class Catalogue implements ToolSource {
  readonly #options: CatalogueOptions;
  readonly #entries: ReadonlyMap<string, Entry>;
  #published: Tool[] | undefined;

  constructor(options: CatalogueOptions) {
    this.#options = options;
    const entryOf = (tool: BuiltInTool): Entry => ({
      tool,
      input: inputOf(tool, options.argumentNames, options.defaultProduct),
    });
    const tools = [...Object.values(groups).flat(), ...options.extensions.tools];
    this.#entries = new Map(tools.map((tool) => [tool.name, entryOf(tool)]));
  }

  async listTools(): Promise<Tool[]> {
    this.#published ??= [...this.#entries.values()].map(({ tool, input }) => publish(tool, input));
    return this.#published;
  }

  async callTool(call: ToolCall, context: CallContext): Promise<Answer> {
    const { targets, extensions, state, logger } = this.#options;
    const { principal } = context;
    let named: TargetName | undefined;
    try {
      const { tool, input } = this.#find(call.tool);
      const more: Omit<Call, 'tenancy'> = {
        principal,
        state,
        open: async (...names) => open(Database, targets.resolve(principal, ...names), context),
      };
      if (tool.effect === 'server') {
        const build = (): string => buildDigest(extensions.files);
        const output = await tool.run({ principal, targets, build }, parseArguments(input, call), more);
        return { result: textResult(render(output, DEFAULT_LIMITS.maxBytes)), outcome: 'ok' };
      }

      // A refused call is logged under the names that it asked for.
      const asked = this.#namesIn(call, input);
      named = { product: asked.product.slice(0, MAX_SHOWN_NAME), instance: asked.instance?.slice(0, MAX_SHOWN_NAME) };
      const target = targets.resolve(principal, asked.product, asked.instance);
      named = { product: target.product, instance: target.instance };
      if (tool.effect === 'admin' && !principal.scopes.includes('admin')) {
        throw new CutoverError(
          'forbidden',
          `${tool.name} needs the admin scope.`,
          'Use a token created with `--scope admin`.',
        );
      }
      // This includes parsing the SQL.
      const parsed = await asOwnStep(() => parseArguments(input, call));
      if (tool.effect !== 'read') await context.announce?.(named);
      const opening = open(tool.effect === 'admin' ? AdminDatabase : Database, target, context);
      const database = opening instanceof Promise ? await opening : opening;
      let tenancy: Promise<Tenancy> | undefined;
      const onTarget: Call | AdminCall = {
        ...more,
        tenancy: () => (tenancy ??= tenancyOf(database, target, targets.all)),
        ...(tool.effect === 'admin' && { uncancellable: async () => open(AdminDatabase, target, { principal }) }),
      };
      const output = await tool.run(database, parsed, onTarget);
      return { result: textResult(render(output, database.limits.maxBytes)), outcome: 'ok', target: named };
    } catch (thrown) {
      if (!(thrown instanceof CutoverError)) logger.error({ err: thrown, tool: call.tool }, 'A tool failed');
      return { ...failure(thrown), target: named };
    }
  }

  #find(name: string): Entry {
    const entry = this.#entries.get(name);
    if (entry) return entry;
    throw new CutoverError(
      'unknown_tool',
      `No tool is named "${name.slice(0, MAX_SHOWN_NAME)}".`,
      '`tools/list` shows them.',
    );
  }

  #namesIn(call: ToolCall, input: z.ZodObject): TargetName {
    const { argumentNames, defaultProduct } = this.#options;
    const { [argumentNames.product]: product = defaultProduct, [argumentNames.instance]: instance } = call.arguments;
    // Either is of the wrong type here, which the schema reports in its own words.
    if (typeof product !== 'string' || (instance !== undefined && typeof instance !== 'string'))
      parseArguments(input, call);
    return { product, instance } as TargetName;
  }
}

function open<Opened extends Database>(
  Kind: new (...given: ConstructorParameters<typeof Database>) => Opened,
  target: Target,
  { principal, signal, ceiling }: Pick<CallContext, 'principal'> & Partial<CallContext>,
): Opened | Promise<Opened> {
  const limits = ceiling ? { ...target.limits, ...ceiling } : target.limits;
  const opened = (known: Profile): Opened => new Kind(target, known, { name: principal.name, signal }, limits);
  const profile = target.profile();
  return profile instanceof Promise ? profile.then(opened) : opened(profile);
}

function render(output: Output, maxBytes: number): string {
  if (output instanceof Rows) return output.toText(maxBytes);
  const text = JSON.stringify(output);
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const hint = 'Narrow the call, or raise `limits.maxBytes`.';
  throw new CutoverError('too_large', `The answer is larger than the limit of ${maxBytes} bytes.`, hint);
}
