import type {
  AuthInfo,
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  RequestId,
  ServerContext,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/server';
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import { Roster } from '../../core/roster.ts';
import { cutShort } from './drain.ts';
import { errorResponse, refusalOf } from './message.ts';
import type { Visitor } from './way-back.ts';

/** JSON-RPC has no code for a cancelled request. This one is the Language Server Protocol's. */
const CANCELLED = -32800;

interface Exchange {
  /** The id that the client chose, which is unique only within its session. */
  clientId: RequestId;
  session: string | undefined;
  respond(response: JSONRPCResponse): void;
  /** Sends what comes before the answer. */
  push(message: JSONRPCMessage): void;
}

/** The SDK hands `authInfo` from a transport to a handler unread, so the caller travels in it. */
export function carrying(caller: Visitor): AuthInfo {
  return { token: '', clientId: caller.principal.name, scopes: [], extra: { caller } };
}

export function carriedCaller(request: ServerContext): Visitor {
  return request.http?.authInfo?.extra?.caller as Visitor;
}

/**
 * Lets one long-lived server answer the requests of many HTTP clients, by giving each request an id of our own.
 * The SDK's HTTP handler builds a server for every request, which costs 0.5 to 2.8 ms.
 */
export class Exchanges implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  readonly #open = new Roster<RequestId, Exchange>();
  /** The session that each of the server's own requests went to. */
  readonly #asked = new Map<unknown, string | undefined>();
  #lastId = 0;

  get isIdle(): boolean {
    return this.#open.size === 0;
  }

  /** Hands a request to the server. `respond` is called once. The function returned cancels the request. */
  ask(request: JSONRPCRequest, caller: Visitor, respond: Exchange['respond'], push: Exchange['push']): () => void {
    const id = ++this.#lastId;
    this.#open.set(id, { clientId: request.id, session: caller.session, respond, push });
    this.onmessage?.({ ...request, id }, { authInfo: carrying(caller) });
    return () => this.#cancel(id);
  }

  /** Takes what is not a request: a cancellation, or an answer, which only the session that was asked may give. */
  take(message: JSONRPCMessage, session: string): void {
    if ('method' in message) {
      if (message.method === 'notifications/cancelled') this.cancelIn(session, message.params?.requestId ?? null);
    } else if (this.#asked.get(message.id) === session) {
      this.#asked.delete(message.id);
      this.onmessage?.(message);
    }
  }

  /** Fails the server's open requests, whose answers can no longer arrive. */
  stopAsking(): void {
    for (const id of this.#asked.keys())
      this.onmessage?.(errorResponse(ProtocolErrorCode.InternalError, 'The gateway is stopping.', id as RequestId));
    this.#asked.clear();
  }

  /** Cancels a session's request, or all of them. */
  cancelIn(session: string, clientId?: unknown): void {
    for (const id of this.#open.keys()) {
      const exchange = this.#open.get(id) as Exchange;
      if (exchange.session === session && (clientId === undefined || exchange.clientId === clientId)) this.#cancel(id);
    }
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!('method' in message)) return message.id === undefined ? undefined : this.#finish(message.id, message);
    if (message.method === 'notifications/cancelled') this.#asked.delete(message.params?.requestId);
    const exchange = this.#open.get(options?.relatedRequestId ?? '');
    if (!exchange) throw new Error('The request has ended.');
    if ('id' in message) this.#asked.set(message.id, exchange.session);
    exchange.push(message);
  }

  async close(): Promise<void> {
    for (const id of this.#open.keys()) this.#cancel(id, refusalOf(cutShort()));
    this.onclose?.();
  }

  #cancel(id: RequestId, response?: JSONRPCResponse): void {
    if (!this.#open.get(id)) return;
    this.onmessage?.({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
    this.#finish(id, response ?? errorResponse(CANCELLED, 'The request was cancelled.'));
  }

  #finish(id: RequestId, response: JSONRPCResponse): void {
    const exchange = this.#open.take(id);
    exchange?.respond({ ...response, id: exchange.clientId });
  }
}
