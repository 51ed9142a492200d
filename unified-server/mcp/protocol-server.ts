import {
  CLIENT_INFO_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerCapabilities,
  type ServerContext,
  type Transport,
} from '@modelcontextprotocol/server';
import { version } from '../../core/build.ts';
import { asText, isObject } from '../../core/json.ts';
import { LOG_LEVELS } from './backchannel.ts';
import { MODERN_REVISION } from './message.ts';
import { checkSubject, malformed, OTHER_METHODS } from './request-subject.ts';
import type { Sessions } from './session.ts';
import { resultFor2025, toolsFor2025 } from './structured-output.ts';
import {
  type Answer,
  type CallContext,
  type CallToolResult,
  firstText,
  type ToolSource,
  toolCallOf,
  VIA_KEY,
} from './tool-source.ts';
import { traceIn } from './trace.ts';
import { type Visitor, WayBack } from './way-back.ts';

const MAX_HOPS = 100;
const MAX_HOP_LENGTH = 300;

/** Speaks MCP for one tool source. It holds nothing about a caller, so that one instance can serve them all. */
export class ProtocolServer extends Server {
  constructor(source: ToolSource, visitorOf: (request: ServerContext) => Visitor, sessions: Sessions) {
    super({ name: 'cutover', version }, { capabilities: capabilitiesFor(source) });

    const isModern = (): boolean => this._negotiatedProtocolVersion === MODERN_REVISION;
    const contextOf = (request: ServerContext, params?: Record<string, unknown>): CallContext => {
      const visitor = visitorOf(request);
      const envelope: Record<string, unknown> | undefined = request.mcpReq.envelope;
      const client = nameIn(envelope?.[CLIENT_INFO_META_KEY]) ?? visitor.client;
      return {
        principal: visitor.principal,
        client,
        address: visitor.address,
        signal: request.mcpReq.signal,
        via: viaIn(request.mcpReq._meta?.[VIA_KEY]),
        trace: traceIn(request.mcpReq._meta, visitor.trace),
        back: params && new WayBack(request, params, isModern(), visitor, sessions),
      };
    };

    // The SDK's would keep one level for all sessions.
    this.removeRequestHandler('logging/setLevel');
    this.setRequestHandler('tools/list', async (_, request) => {
      const tools = await source.listTools(contextOf(request));
      return { tools: isModern() ? tools : toolsFor2025(tools) };
    });
    // A handler of its own would never see a malformed call, which must be logged too.
    this.fallbackRequestHandler = async ({ method, params = {} }, request) => {
      const context = contextOf(request, params);
      const { session: key } = visitorOf(request);
      if (source.request && method === 'logging/setLevel') {
        if (!LOG_LEVELS.includes(params.level as string))
          throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The level is one of ${LOG_LEVELS.join(', ')}.`);
        if (key) sessions.open(key).logLevel = params.level as string;
        return {};
      }
      try {
        checkSubject(method, params);
        if (source.request && method === 'resources/subscribe') {
          if (!key) throw new ProtocolError(ProtocolErrorCode.InvalidRequest, 'A subscription needs a session.');
          context.held = sessions.open(key).subscribe(asText(params.uri));
        }
      } catch (thrown) {
        await source.refused?.({ method, params }, context, malformed(thrown));
        throw thrown;
      }
      if (method === 'tools/call') {
        const answer = await source.callTool(toolCallOf(params), context);
        return isModern() ? resultOf(answer) : resultFor2025(resultOf(answer), answer.outputSchema);
      }
      if (!source.request || !OTHER_METHODS.test(method)) {
        throw new ProtocolError(ProtocolErrorCode.MethodNotFound, 'Method not found');
      }
      const answer = await source.request({ method, params }, context);
      if (key && (method === 'resources/unsubscribe' || (context.held && answer.outcome !== 'ok')))
        sessions.find(key)?.unsubscribe(asText(params.uri));
      // What we answer depends on the token, even where a server would tell everyone the same.
      if (answer.outcome === 'ok' && answer.result.cacheScope) return { ...answer.result, cacheScope: 'private' };
      if (answer.outcome === 'ok' || answer.protocolError) return resultOf(answer);
      // Only a tool's result can carry an error.
      throw new ProtocolError(ProtocolErrorCode.InternalError, firstText(answer.result as CallToolResult) ?? 'Failed');
    };
  }

  /**
   * Our transports have checked the shape of each message. The SDK would first try a request against the schemas of
   * both kinds of answer, and the garbage of those two failures outlives a minor collection.
   */
  override async connect(transport: Transport): Promise<void> {
    await super.connect(transport);
    const { onmessage } = transport;
    const { _onrequest } = this as unknown as { _onrequest: Required<Transport>['onmessage'] };
    transport.onmessage = (message, extra) =>
      ('method' in message && 'id' in message ? _onrequest : onmessage)?.call(this, message, extra);
  }

  /** Makes this instance serve the modern revision, which has no handshake that would tell it so. */
  modern(): this {
    this._negotiatedProtocolVersion = MODERN_REVISION;
    return this;
  }
}

function capabilitiesFor({ request, listen }: ToolSource): ServerCapabilities {
  const changing = listen ? { listChanged: true } : {};
  if (!request) return { tools: changing };
  const resources = listen ? { ...changing, subscribe: true } : {};
  return { tools: changing, resources, prompts: changing, completions: {}, logging: {} };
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
    ? written.slice(-MAX_HOPS).map((hop) => asText(hop).slice(0, MAX_HOP_LENGTH))
    : undefined;
}
