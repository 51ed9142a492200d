import { CutoverError, toCutoverError } from '../../core/errors.ts';
import type { Format } from '../../parity/format.ts';
import { type Answer, failure, type Tool, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import { OurTools } from './our-tools.ts';

/** One tool of a legacy server, answered with ours. */
export interface OldTool {
  listing: Tool;
  run(given: Record<string, unknown>, ours: OurTools): Promise<Pick<Answer, 'result' | 'columnTypes'>>;
}

/** A failure in a legacy server's form. */
export type OldFailure = (error: CutoverError, tool: string) => Partial<Pick<Answer, 'result' | 'protocolError'>>;

/** Offers these tools and no others. */
export function standIn(pinned: ToolSource, tools: readonly OldTool[], failed: OldFailure): ToolSource {
  return {
    listTools: async () => tools.map(({ listing }) => listing),
    async callTool(call, context) {
      try {
        const tool = tools.find(({ listing }) => listing.name === call.tool);
        if (!tool) throw new CutoverError('unknown_tool', `Unknown tool: ${call.tool}`, '`tools/list` shows them.');
        return { ...(await tool.run(call.arguments, new OurTools(pinned, context))), outcome: 'ok' };
      } catch (thrown) {
        return { ...failure(thrown), ...failed(toCutoverError(thrown), call.tool) };
      }
    },
  };
}

/** The database's errors read as they always did. A refusal is new to the caller, so it comes with its hint. */
export function wordsOf({ outcome, message, hint }: CutoverError): string {
  return outcome === 'refused' ? `${message} ${hint}` : message;
}

/** For a server whose one SQL tool takes `sql`. */
export function sqlOf(sqlTool: string): Format['statementOf'] {
  return ({ tool, arguments: { sql } }) =>
    tool === sqlTool && typeof sql === 'string' ? { sql, params: [], returnsRows: true } : undefined;
}
