import { isGranted, scopes } from '../unified-server/access/principal.ts';
import { refusePinned, withoutArguments } from '../unified-server/mcp/pins.ts';
import {
  type Answer,
  type CallContext,
  failure,
  harnessContext,
  type TargetName,
  type Tool,
  type ToolCall,
  type ToolSource,
} from '../unified-server/mcp/tool-source.ts';
import type { ArgumentNames } from '../unified-server/tools/argument-names.ts';

/** A legacy server's callers never had limits of rows and bytes, so these only protect the process. */
export const SHIM_CEILING = { maxRows: 1_000_000, maxBytes: 64 * 1024 * 1024 };

/** Our tools, fixed to one product and instance. The two arguments leave the schemas, and cannot be passed. */
export class Pinned implements ToolSource {
  readonly #source: ToolSource;
  readonly #target: Required<TargetName>;
  readonly #pins: ReadonlyMap<string, string>;
  /** By tool, the pins that it takes. */
  #taken: Promise<Map<string, Record<string, string>>> | undefined;

  constructor(source: ToolSource, target: Required<TargetName>, names: ArgumentNames) {
    this.#source = source;
    this.#target = target;
    this.#pins = new Map([
      [names.product, target.product],
      [names.instance, target.instance],
    ]);
  }

  async listTools(context: CallContext): Promise<Tool[]> {
    const isCallable = ({ _meta }: Tool): boolean =>
      [undefined, ...context.principal.scopes].some((scope) => scope === _meta?.['cutover/scope']);
    return (await this.#source.listTools(this.#narrow(context)))
      .filter(isCallable)
      .map((tool) => withoutArguments(tool, [...this.#pins.keys()]));
  }

  async callTool(call: ToolCall, context: CallContext): Promise<Answer> {
    try {
      refusePinned(call, [...this.#pins.keys()]);
    } catch (refusal) {
      return failure(refusal);
    }
    this.#taken ??= this.#findTaken();
    const pins = (await this.#taken).get(call.tool);
    return this.#source.callTool({ tool: call.tool, arguments: { ...call.arguments, ...pins } }, this.#narrow(context));
  }

  async #findTaken(): Promise<Map<string, Record<string, string>>> {
    const { principal, signal } = harnessContext();
    const tools = await this.#source.listTools({ principal: { ...principal, scopes }, signal });
    const takenBy = ({ inputSchema: { properties = {} } }: Tool): Record<string, string> =>
      Object.fromEntries([...this.#pins].filter(([name]) => Object.hasOwn(properties, name)));
    return new Map(tools.map((tool) => [tool.name, takenBy(tool)]));
  }

  /** Whatever else a token is granted, no tool shows it here. */
  #narrow(context: CallContext): CallContext {
    const { product, instance } = this.#target;
    const grants = isGranted(context.principal, product, instance) ? [`${product}/${instance}`] : [];
    return { ...context, principal: { ...context.principal, grants }, ceiling: SHIM_CEILING };
  }
}
