import MiniSearch from 'minisearch';
import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import {
  type Answer,
  type CallContext,
  failure,
  type Tool,
  type ToolCall,
  type ToolSource,
  textResult,
} from '../mcp/tool-source.ts';
import { parseArguments, schemaOf } from '../tools/published.ts';

const SUMMARY_LENGTH = 200;
const name = z.string().describe('As `search_tools` gave it.');

const inputs = {
  search_tools: z.strictObject({
    query: z.string().max(1000).default('').describe('A few words about the task. Leave it out to list all.'),
    limit: z.int().min(1).max(200).default(20),
    offset: z.int().min(0).default(0),
  }),
  describe_tool: z.strictObject({ name }),
  call_tool: z.strictObject({ name, arguments: z.record(z.string(), z.unknown()).default({}) }),
};

const descriptions: Record<keyof typeof inputs, string> = {
  search_tools: 'Finds tools by what they do. Start here: this server has more tools than it lists.',
  describe_tool: "A tool's full description and its arguments.",
  call_tool: 'Calls a tool with the arguments that `describe_tool` shows.',
};

export const dynamicTools: Tool[] = Object.entries(inputs).map(([tool, input]) => ({
  name: tool,
  description: descriptions[tool as keyof typeof inputs],
  inputSchema: schemaOf(input),
  annotations: { readOnlyHint: tool !== 'call_tool' },
}));

/** Answers the three fixed tools from what `source` shows this caller. Any other name goes to `source` as it is. */
export async function callDynamically(source: ToolSource, call: ToolCall, context: CallContext): Promise<Answer> {
  const ok = (json: unknown): Answer => ({ result: textResult(JSON.stringify(json)), outcome: 'ok' });
  try {
    if (call.tool === 'search_tools')
      return ok(search(await source.listTools(context), parseArguments(inputs.search_tools, call)));
    if (call.tool === 'describe_tool') {
      const wanted = parseArguments(inputs.describe_tool, call).name;
      const tool = (await source.listTools(context)).find((one) => one.name === wanted);
      if (tool) return ok(tool);
      throw new CutoverError(
        'unknown_tool',
        `No tool is named "${wanted.slice(0, 200)}".`,
        '`search_tools` finds them.',
      );
    }
    if (call.tool !== 'call_tool') return await source.callTool(call, context);
    const inner = {
      ...call,
      tool: parseArguments(inputs.call_tool, call).name,
      arguments: (call.arguments.arguments ?? {}) as ToolCall['arguments'],
    };
    return { ...(await source.callTool(inner, context)), call: inner, outputSchema: undefined };
  } catch (thrown) {
    return failure(thrown);
  }
}

function search(tools: Tool[], { query, limit, offset }: z.infer<typeof inputs.search_tools>): object {
  let found = tools;
  if (query.trim()) {
    const index = new MiniSearch<Tool>({
      idField: 'name',
      fields: ['name', 'title', 'description'],
      tokenize: (text) => text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').split(/[^\p{L}\p{N}]+/u),
    });
    index.addAll(tools);
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    found = index
      .search(query, { boost: { name: 3 }, prefix: true, fuzzy: 0.2 })
      .map(({ id }) => byName.get(id) as Tool);
  }
  const page = found.slice(offset, offset + limit);
  return {
    tools: page.map((tool) => ({ name: tool.name, description: tool.description?.slice(0, SUMMARY_LENGTH) })),
    total: found.length,
  };
}
