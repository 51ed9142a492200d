import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { version } from '../../core/build.ts';
import { isObject } from '../../core/json.ts';
import {
  type Answer,
  type CallContext,
  type Caller,
  type CallToolResult,
  firstText,
  type ToolSource,
  toolCallOf,
  VIA_KEY,
} from './tool-source.ts';

/** The revision that replaced `initialize` and sessions with an envelope on each request. */
export const MODERN_REVISION = '2026-07-28';

const MAX_HOPS = 100;
const MAX_HOP_LENGTH = 300;
const OTHER_METHODS = /^(resources|prompts|completion)\//;

/** Speaks MCP for one tool source. It holds nothing about a caller, so that one instance can serve them all. */
export class ProtocolServer extends Server {
  constructor(source: ToolSource, callerOf: (request: ServerContext) => Caller) {
    const capabilities = source.request ? { tools: {}, resources: {}, prompts: {} } : { tools: {} };
    super({ name: 'cutover', version }, { capabilities });

    const contextOf = (request: ServerContext): CallContext => {
      const { principal, client, address } = callerOf(request);
      const envelope: Record<string, unknown> | undefined = request.mcpReq.envelope;
      return {
        principal,
        client: nameIn(envelope?.[CLIENT_INFO_META_KEY]) ?? client,
        address,
        signal: request.mcpReq.signal,
        via: viaIn(request.mcpReq._meta?.[VIA_KEY]),
      };
    };

    this.setRequestHandler('tools/list', async (_, request) => ({ tools: await source.listTools(contextOf(request)) }));
    this.fallbackRequestHandler = async ({ method, params = {} }, request) => {
      // A handler of its own would never see a malformed call, which must be logged too.
      if (method === 'tools/call') return resultOf(await source.callTool(toolCallOf(params), contextOf(request)));
      if (!source.request || !OTHER_METHODS.test(method)) {
        throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
      }
      const answer = await source.request({ method, params }, contextOf(request));
      if (answer.outcome === 'ok' || answer.protocolError) return resultOf(answer);
      // Only a tool's result can carry an error.
      throw new ProtocolError(ProtocolErrorCode.InternalError, firstText(answer.result as CallToolResult) ?? 'Failed');
    };
  }

  /** Makes this instance serve the modern revision, which has no handshake that would tell it so. */
  modern(): this {
    this._negotiatedProtocolVersion = MODERN_REVISION;
    return this;
  }
}

export function nameIn(clientInfo: unknown): string | undefined {
  return isObject(clientInfo) && typeof clientInfo.name === 'string' ? clientInfo.name : undefined;
}

function resultOf<Result>({ result, protocolError }: Answer<Result>): Result {
  if (protocolError) throw new ProtocolError(protocolError.code, protocolError.message, protocolError.data);
  return result;
}

function viaIn(written: unknown): string[] | undefined {
  return Array.isArray(written)
    ? written.slice(-MAX_HOPS).map((hop) => String(hop).slice(0, MAX_HOP_LENGTH))
    : undefined;
}
