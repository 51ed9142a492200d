import {
  type Answer,
  type CallContext,
  failure,
  type Tool,
  type ToolCall,
  type ToolSource,
  textResult,
} from '../mcp/tool-source.ts';
import type { Upstream } from '../mcp/upstream.ts';
import type { AllowedFolders } from './allowed-folders.ts';
import { describedIn, ListedMarks } from './listed-marks.ts';
import { asLocal, marksOf } from './marks.ts';
import { NextGateway, type Remote } from './next-gateway.ts';

/** A remote endpoint as `connect` serves it: all passes as it is, but for arguments that the endpoint marks as files. */
export function bridge(upstream: Upstream, remote: Remote, folders: AllowedFolders): ToolSource {
  const listed = new ListedMarks(upstream);
  upstream.onNotice((notice) => {
    if (notice.method === 'notifications/tools/list_changed') listed.learn([]);
  });

  async function listTools(context: CallContext): Promise<Tool[]> {
    const tools = await upstream.listTools(context);
    listed.learn(tools);
    return tools.map((tool) => asLocal(tool, folders.paths));
  }

  async function callTool(call: ToolCall, context: CallContext): Promise<Answer> {
    // A client may call what it remembers from an earlier session.
    if (!listed.knows(call.tool)) await listTools({ ...context, back: undefined });
    const answer = await listed.call(call, context, {
      near: folders,
      far: (signal, cleanUp) => new NextGateway(remote, signal, cleanUp),
    });
    const described = listed.isDynamic && call.tool === 'describe_tool' && describedIn(answer);
    if (!described || marksOf(described).size === 0) return answer;
    return { ...answer, result: textResult(JSON.stringify(asLocal(described, folders.paths))) };
  }

  return {
    listTools,
    callTool: (call, context) => callTool(call, context).catch(failure),
    request: upstream.request.bind(upstream),
    listen: upstream.listen.bind(upstream),
  };
}
