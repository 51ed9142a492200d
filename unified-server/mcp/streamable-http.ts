import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  createMcpHandler,
  isJsonContentType,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type JSONRPCResponse,
  ProtocolErrorCode,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import type { Principal } from '../access/principal.ts';
import { EventStream, type Recheck } from './event-stream.ts';
import { carriedCaller, carrying, Exchanges } from './exchanges.ts';
import { headerOf, readBody, sendJson, traceOf } from './http-messages.ts';
import { serveListen } from './listen-request.ts';
import {
  decodeMessage,
  errorResponse,
  idOf,
  MAX_BATCH,
  MAX_REQUEST_BYTES,
  MAX_REQUEST_DEPTH,
  MODERN_REVISION,
  tooLarge,
} from './message.ts';
import { ProtocolServer } from './protocol-server.ts';
import { classify, isLegacy, plainGeneration } from './request-route.ts';
import { capabilitiesOf, clientOf, newSessionId } from './session-id.ts';
import { StandingStreams } from './standing-streams.ts';
import type { ToolSource } from './tool-source.ts';
import type { Visitor } from './way-back.ts';

/** The modern methods that the long-lived server does not answer. */
const OWN_WAY: unknown[] = ['subscriptions/listen', 'server/discover'];
const STATUS_OF_ERROR: Record<number, number> = {
  [ProtocolErrorCode.MissingRequiredClientCapability]: 400,
  [ProtocolErrorCode.MethodNotFound]: 404,
};
const { InvalidRequest } = ProtocolErrorCode;

/** One HTTP request, from a caller whose token is good. */
export interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  caller: Visitor;
  recheck: Recheck;
  /** Set once something had to be sent before the answer. */
  stream?: EventStream;
}

/**
 * One endpoint over Streamable HTTP, for clients of 2026-07-28 and of the 2025 revisions.
 * A 2025 session is only its id, which carries the client's name and capabilities, so a restart drops no session.
 * Clients of legacy SSE come in here too.
 */
export class StreamableHttp {
  readonly #legacy = new Exchanges();
  readonly #modern = new Exchanges();
  readonly #connected: Promise<unknown>;
  readonly #sdk;
  readonly #source: ToolSource;
  readonly #streams: StandingStreams;
  #posting = 0;

  constructor(source: ToolSource) {
    this.#source = source;
    this.#streams = new StandingStreams(source, this.#legacy);
    const open = (): ProtocolServer => new ProtocolServer(source, carriedCaller, this.#streams.sessions);
    this.#connected = Promise.all([open().connect(this.#legacy), open().modern().connect(this.#modern)]);
    this.#sdk = createMcpHandler(open, { legacy: 'reject' });
  }

  /** No request is being read or answered. A call of legacy SSE outlasts its POST. */
  get isIdle(): boolean {
    return this.#posting === 0 && this.#legacy.isIdle;
  }

  async handle(
    request: IncomingMessage,
    response: ServerResponse,
    principal: Principal,
    recheck: Recheck,
  ): Promise<void> {
    const sessionId = headerOf(request, 'mcp-session-id');
    const caller: Visitor = {
      principal,
      client: clientOf(sessionId),
      address: request.socket.remoteAddress,
      trace: traceOf(request),
      session: sessionId && `${principal.name}\n${sessionId}`,
      capabilities: () => capabilitiesOf(takesEvents(request) ? sessionId : undefined),
    };
    const visit = { request, response, caller, recheck };
    const wantsStream = request.method === 'GET' && takesEvents(request);

    if (request.method === 'DELETE' && caller.session) {
      this.#legacy.cancelIn(caller.session);
      this.#streams.sessions.end(caller.session);
      response.writeHead(200).end();
    } else if (wantsStream && caller.session && this.#source.listen) {
      this.#streams.openForSession(visit, caller.session);
    } else if (wantsStream && !caller.session && headerOf(request, 'mcp-protocol-version') !== MODERN_REVISION) {
      this.#streams.openLegacy(visit);
    } else if (request.method !== 'POST') {
      sendJson(response, 405, errorResponse(InvalidRequest, 'Send MCP messages with POST.'), { allow: 'POST, DELETE' });
    } else if (!isJsonContentType(headerOf(request, 'content-type'))) {
      sendJson(response, 415, errorResponse(InvalidRequest, 'Content-Type must be application/json.'));
    } else {
      this.#posting++;
      try {
        await this.#read(visit);
      } finally {
        this.#posting--;
      }
    }
  }

  /** Ends what would never end by itself, so that a shutdown waits only for calls. */
  hangUp(): void {
    this.#legacy.stopAsking();
    this.#streams.hangUp();
  }

  async close(): Promise<void> {
    this.#streams.sessions.close();
    await Promise.all([this.#legacy.close(), this.#modern.close(), this.#sdk.close()]);
  }

  async #read(visit: Visit): Promise<void> {
    const { request, response } = visit;
    const text = await readBody(request, MAX_REQUEST_BYTES);
    await this.#connected;
    if (text === undefined) return sendJson(response, 413, tooLarge(MAX_REQUEST_BYTES));
    const decoded = decodeMessage(text, MAX_REQUEST_DEPTH);
    if ('refusal' in decoded) return sendJson(response, 400, decoded.refusal);
    if (!this.#streams.postLegacy(visit, decoded.message)) await this.#post(visit, decoded.message);
  }

  async #post(visit: Visit, body: unknown): Promise<void> {
    const { request, response, caller } = visit;
    const routing = {
      revision: headerOf(request, 'mcp-protocol-version'),
      method: headerOf(request, 'mcp-method'),
      name: headerOf(request, 'mcp-name'),
    };
    const generation = plainGeneration(body, routing);
    if (generation === 'legacy') return this.#postLegacy(visit, body);
    // The SDK's server checks the envelope before it runs anything, but only `classify` knows the status of that refusal.
    const answer =
      generation && !OWN_WAY.includes(routing.method)
        ? await this.#ask(this.#modern, visit, body as JSONRPCRequest)
        : undefined;
    if (answer && !('error' in answer)) return finish(visit, 200, answer);

    const route = classify(body, routing);
    if (route.kind === 'reject') {
      return sendJson(response, route.httpStatus, errorResponse(route.code, route.message, idOf(body), route.data));
    }
    if (answer) return finish(visit, STATUS_OF_ERROR[answer.error.code] ?? 200, answer);
    if (route.kind === 'legacy') {
      if (isLegacy(routing.revision)) return this.#postLegacy(visit, body);
      const reason = `Unsupported protocol version. Supported: ${MODERN_REVISION}, ${SUPPORTED_PROTOCOL_VERSIONS.join(', ')}.`;
      return sendJson(response, 400, errorResponse(InvalidRequest, reason, idOf(body)));
    }
    if (generation && routing.method === 'subscriptions/listen') return this.#listen(visit, body as JSONRPCRequest);
    // Discovery and every header that needs a closer look are rare enough for the SDK's handler.
    const { toNodeHandler } = await import('@modelcontextprotocol/node');
    await toNodeHandler(this.#sdk)(Object.assign(request, { auth: carrying(caller) }), response, body);
  }

  async #postLegacy(visit: Visit, body: unknown): Promise<void> {
    const { response, caller } = visit;
    const messages = (Array.isArray(body) ? body : [body]) as JSONRPCMessage[];
    if (messages.length > MAX_BATCH) {
      return sendJson(response, 400, errorResponse(InvalidRequest, `A batch holds at most ${MAX_BATCH} messages.`));
    }
    const answers: Promise<JSONRPCResponse>[] = [];
    for (const message of messages) {
      if ('method' in message && 'id' in message) {
        if (message.method === 'initialize') response.setHeader('mcp-session-id', newSessionId(message.params));
        answers.push(this.#ask(this.#legacy, visit, message));
      } else if (caller.session) this.#legacy.take(message, caller.session);
    }
    if (answers.length === 0) response.writeHead(202).end();
    else finish(visit, 200, await (Array.isArray(body) ? Promise.all(answers) : answers[0]));
  }

  async #listen(visit: Visit, request: JSONRPCRequest): Promise<void> {
    const ending = new AbortController();
    visit.stream = this.#streams.open(visit, () => ending.abort());
    if (!visit.stream) return;
    visit.stream.ended.addEventListener('abort', () => ending.abort());
    const { principal, client, address } = visit.caller;
    const context = { principal, client, address, signal: ending.signal };
    finish(visit, 200, await serveListen(this.#source, request, context, (message) => visit.stream?.send(message)));
  }

  #ask(exchanges: Exchanges, visit: Visit, message: JSONRPCRequest): Promise<JSONRPCResponse> {
    const { request, response, caller, recheck } = visit;
    const push = (early: JSONRPCMessage): void => {
      if (!takesEvents(request)) return;
      visit.stream ??= new EventStream(response, recheck);
      visit.stream.send(early);
    };
    return new Promise((resolve) => {
      // An answer cannot be fetched later, so a client that hangs up has cancelled.
      response.setMaxListeners(MAX_BATCH + 10).on('close', exchanges.ask(message, caller, resolve, push));
    });
  }
}

function takesEvents(request: IncomingMessage): boolean {
  return headerOf(request, 'accept')?.includes('text/event-stream') === true;
}

function finish({ response, stream }: Visit, status: number, answer: unknown): void {
  if (!stream) sendJson(response, status, answer);
  else for (const one of [answer].flat()) stream.send(one);
  stream?.end();
}
