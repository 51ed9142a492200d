import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  classifyInboundRequest,
  createMcpHandler,
  isJsonContentType,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type JSONRPCResponse,
  ProtocolErrorCode,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import type { Principal } from '../access/principal.ts';
import { carriedCaller, carrying, Exchanges } from './exchanges.ts';
import { headerOf, readBody, sendJson } from './http-messages.ts';
import { decodeMessage, errorResponse, idOf, MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, tooLarge } from './message.ts';
import { MODERN_REVISION, nameIn, ProtocolServer } from './protocol-server.ts';
import type { Caller, ToolSource } from './tool-source.ts';

const MAX_BATCH = 100;
const MAX_CLIENT_NAME = 200;
const { InvalidRequest } = ProtocolErrorCode;

/** One HTTP request, from a caller whose token is good. */
interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  caller: Caller;
  /** Includes the token's name, so that nobody can cancel another's requests. */
  session: string | undefined;
}

/**
 * One endpoint over Streamable HTTP, for clients of 2026-07-28 and of the 2025 revisions.
 * A 2025 session is only its id, which carries the client's name: nothing piles up, and a restart drops no session.
 */
export class StreamableHttp {
  readonly #legacy = new Exchanges();
  readonly #modern = new Exchanges();
  readonly #connected: Promise<unknown>;
  readonly #sdk;

  constructor(source: ToolSource) {
    const open = (): ProtocolServer => new ProtocolServer(source, carriedCaller);
    this.#connected = Promise.all([open().connect(this.#legacy), open().modern().connect(this.#modern)]);
    this.#sdk = createMcpHandler(open, { legacy: 'reject' });
  }

  async handle(request: IncomingMessage, response: ServerResponse, principal: Principal): Promise<void> {
    const sessionId = headerOf(request, 'mcp-session-id');
    const caller = { principal, client: clientOf(sessionId), address: request.socket.remoteAddress };
    const visit = { request, response, caller, session: sessionId && `${principal.name}\n${sessionId}` };

    if (request.method === 'DELETE' && visit.session) {
      this.#legacy.cancelIn(visit.session);
      response.writeHead(200).end();
    } else if (request.method !== 'POST') {
      sendJson(response, 405, errorResponse(InvalidRequest, 'Send MCP messages with POST.'), { allow: 'POST, DELETE' });
    } else if (!isJsonContentType(request.headers['content-type'])) {
      sendJson(response, 415, errorResponse(InvalidRequest, 'Content-Type must be application/json.'));
    } else {
      const [text] = await Promise.all([readBody(request, MAX_REQUEST_BYTES), this.#connected]);
      if (text === undefined) return sendJson(response, 413, tooLarge(MAX_REQUEST_BYTES));
      const decoded = decodeMessage(text, MAX_REQUEST_DEPTH);
      if ('refusal' in decoded) return sendJson(response, 400, decoded.refusal);
      await this.#post(visit, decoded.message);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#legacy.close(), this.#modern.close(), this.#sdk.close()]);
  }

  async #post(visit: Visit, body: unknown): Promise<void> {
    const { request, response, caller } = visit;
    const revision = headerOf(request, 'mcp-protocol-version');
    const method = headerOf(request, 'mcp-method');
    const name = headerOf(request, 'mcp-name');
    const route = classifyInboundRequest({
      httpMethod: 'POST',
      protocolVersionHeader: revision,
      mcpMethodHeader: method,
      mcpNameHeader: name,
      body,
    });

    if (route.kind === 'reject') {
      return sendJson(response, route.httpStatus, errorResponse(route.code, route.message, idOf(body), route.data));
    }
    if (route.kind === 'legacy') {
      if (revision === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(revision))
        return this.#postLegacy(visit, body);
      const reason = `Unsupported protocol version. Supported: ${MODERN_REVISION}, ${SUPPORTED_PROTOCOL_VERSIONS.join(', ')}.`;
      return sendJson(response, 400, errorResponse(InvalidRequest, reason, idOf(body)));
    }
    const plain = method === 'tools/list' || (method === 'tools/call' && name === route.message.params?.name);
    if (route.messageKind === 'request' && revision === MODERN_REVISION && plain) {
      return sendJson(response, 200, await this.#ask(this.#modern, visit, route.message));
    }
    // Discovery, subscriptions and every header that needs a closer look are rare enough for the SDK's handler.
    await toNodeHandler(this.#sdk)(Object.assign(request, { auth: carrying(caller) }), response, body);
  }

  async #postLegacy(visit: Visit, body: unknown): Promise<void> {
    const { response, session } = visit;
    const messages = (Array.isArray(body) ? body : [body]) as JSONRPCMessage[];
    if (messages.length > MAX_BATCH) {
      return sendJson(response, 400, errorResponse(InvalidRequest, `A batch holds at most ${MAX_BATCH} messages.`));
    }
    const answers: Promise<JSONRPCResponse>[] = [];
    for (const message of messages) {
      if (!('method' in message)) continue;
      if (message.method === 'initialize')
        response.setHeader('mcp-session-id', newSessionId(message.params?.clientInfo));
      if ('id' in message) answers.push(this.#ask(this.#legacy, visit, message));
      else if (message.method === 'notifications/cancelled' && session) {
        this.#legacy.cancelIn(session, message.params?.requestId ?? null);
      }
    }
    if (answers.length === 0) response.writeHead(202).end();
    else sendJson(response, 200, await (Array.isArray(body) ? Promise.all(answers) : answers[0]));
  }

  #ask(exchanges: Exchanges, { response, caller, session }: Visit, message: JSONRPCRequest): Promise<JSONRPCResponse> {
    return new Promise((resolve) => {
      // An answer cannot be fetched later, so a client that hangs up has cancelled.
      response.setMaxListeners(MAX_BATCH + 10).on('close', exchanges.ask(message, caller, session, resolve));
    });
  }
}

function newSessionId(clientInfo: unknown): string {
  const name = nameIn(clientInfo)?.slice(0, MAX_CLIENT_NAME) ?? '';
  return `${randomUUID()}.${Buffer.from(name).toString('base64url')}`;
}

function clientOf(sessionId: string | undefined): string | undefined {
  const name = sessionId?.split('.')[1];
  return name ? Buffer.from(name, 'base64url').toString() : undefined;
}
