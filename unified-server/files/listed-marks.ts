import { asText, isObject, parseJson } from '../../core/json.ts';
import {
  type Answer,
  type CallContext,
  firstText,
  type Tool,
  type ToolCall,
  type ToolSource,
} from '../mcp/tool-source.ts';
import { type Marks, marksOf } from './marks.ts';
import { type Hop, Relay } from './relay.ts';

/** What a remote endpoint last said of its file arguments, and the relaying of calls by that. */
export class ListedMarks {
  readonly #remote: Pick<ToolSource, 'callTool'>;
  readonly #relay = new Relay();
  #tools = new Map<string, Marks>();

  constructor(remote: Pick<ToolSource, 'callTool'>) {
    this.#remote = remote;
  }

  /** Whether it offers the three tools of dynamic exposure in place of its list. */
  get isDynamic(): boolean {
    return this.#tools.size === 3 && ['search_tools', 'describe_tool', 'call_tool'].every((name) => this.knows(name));
  }

  learn(tools: readonly Tool[]): void {
    this.#tools = new Map(tools.map((tool) => [tool?.name, marksOf(tool)]));
  }

  knows(tool: string): boolean {
    return this.#tools.has(tool);
  }

  async call(call: ToolCall, context: CallContext, sides: Pick<Hop, 'near' | 'far'>): Promise<Answer> {
    const { name, arguments: inner } = call.arguments;
    const isCarrier = this.isDynamic && call.tool === 'call_tool' && isObject(inner);
    const marks = isCarrier ? await this.#describe(name, context) : this.#tools.get(call.tool);
    if (!marks?.size) return this.#remote.callTool(call, context);
    const send: Hop['send'] = (passed, given) =>
      this.#remote.callTool(
        isCarrier ? { ...call, arguments: { ...call.arguments, arguments: passed.arguments } } : passed,
        given,
      );
    const carried = isCarrier ? { tool: asText(name), arguments: inner } : call;
    return this.#relay.call(carried, marks, context, { ...sides, send });
  }

  async #describe(name: unknown, context: CallContext): Promise<Marks | undefined> {
    const tool = describedIn(
      await this.#remote.callTool({ tool: 'describe_tool', arguments: { name } }, { ...context, back: undefined }),
    );
    return tool && marksOf(tool);
  }
}

/** The tool in an answer of `describe_tool`. */
export function describedIn({ outcome, result }: Answer): Tool | undefined {
  try {
    return outcome === 'ok' ? (parseJson(firstText(result) ?? '') as Tool) : undefined;
  } catch {
    // Another server's tool of that name may answer in any form.
    return undefined;
  }
}
