import type {
  AuthInfo,
  JSONRPCMessage,
  JSONRPCRequest,
  JSONRPCResponse,
  RequestId,
  ServerContext,
  Transport,
} from '@modelcontextprotocol/server';
import { errorResponse } from './message.ts';
import type { Caller } from './tool-source.ts';

/** JSON-RPC has no code for a cancelled request. This one is the Language Server Protocol's. */
const CANCELLED = -32800;

interface Exchange {
  /** The id that the client chose, which is unique only within its session. */
  clientId: RequestId;
  session: string | undefined;
  respond(response: JSONRPCResponse): void;
}

/** The SDK hands `authInfo` from a transport to a handler unread, so the caller travels in it. */
export function carrying(caller: Caller): AuthInfo {
  return { token: '', clientId: caller.principal.name, scopes: [], extra: { caller } };
}

export function carriedCaller(request: ServerContext): Caller {
  return request.http?.authInfo?.extra?.caller as Caller;
}

/**
 * Lets one long-lived server answer the requests of many HTTP clients, by giving each request an id of our own.
 * The SDK's HTTP handler builds a server for every request, which costs 0.5 to 2.8 ms.
 */
export class Exchanges implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  readonly #open = new Map<RequestId, Exchange>();
  #lastId = 0;

  /** Hands a request to the server. `respond` is called once. The function returned cancels the request. */
  ask(request: JSONRPCRequest, caller: Caller, session: string | undefined, respond: Exchange['respond']): () => void {
    const id = ++this.#lastId;
    this.#open.set(id, { clientId: request.id, session, respond });
    this.onmessage?.({ ...request, id }, { authInfo: carrying(caller) });
    return () => this.#cancel(id);
  }

  /** Cancels a session's request, or all of them. */
  cancelIn(session: string, clientId?: unknown): void {
    for (const [id, exchange] of this.#open) {
      if (exchange.session === session && (clientId === undefined || exchange.clientId === clientId)) this.#cancel(id);
    }
  }

  async start(): Promise<void> {}

  async send(message: JSONRPCMessage): Promise<void> {
    if ('method' in message || message.id === undefined) return;
    this.#finish(message.id, message);
  }

  async close(): Promise<void> {
    for (const id of this.#open.keys()) this.#cancel(id);
    this.onclose?.();
  }

  #cancel(id: RequestId): void {
    if (!this.#open.has(id)) return;
    this.onmessage?.({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
    this.#finish(id, errorResponse(CANCELLED, 'The request was cancelled.'));
  }

  #finish(id: RequestId, response: JSONRPCResponse): void {
    const exchange = this.#open.get(id);
    this.#open.delete(id);
    exchange?.respond({ ...response, id: exchange.clientId });
  }
}
