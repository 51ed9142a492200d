import { randomUUID } from 'node:crypto';
import { type JSONRPCMessage, ProtocolErrorCode, parseJSONRPCMessage } from '@modelcontextprotocol/server';
import { EventStream } from './event-stream.ts';
import type { Exchanges } from './exchanges.ts';
import { sendJson } from './http-messages.ts';
import { errorResponse, idOf } from './message.ts';
import { Sessions } from './session.ts';
import { capabilitiesOf, clientOf, newSessionId } from './session-id.ts';
import type { Visit } from './streamable-http.ts';
import type { ToolSource } from './tool-source.ts';

const MAX_STREAMS_PER_TOKEN = 2000;
const { InvalidRequest } = ProtocolErrorCode;

/** A client of legacy SSE, which gets its answers on its stream too. */
interface LegacyClient {
  stream: EventStream;
  /** What its `initialize` said, in the form of a session's id. */
  greeting?: string;
  running: number;
}

/** The streams of one endpoint that stay open between calls, and the sessions that they belong to. */
export class StandingStreams {
  readonly sessions = new Sessions();
  readonly #source: ToolSource;
  readonly #exchanges: Exchanges;
  /** How to end each, by its token's name. */
  readonly #open = new Map<string, Set<() => void>>();
  readonly #legacy = new Map<string, LegacyClient>();
  #stopping = false;

  constructor(source: ToolSource, exchanges: Exchanges) {
    this.#source = source;
    this.#exchanges = exchanges;
  }

  /** Answers with a stream, or refuses and gives nothing. A shutdown calls `hangUp`. */
  open({ response, caller, recheck }: Visit, hangUp: (stream: EventStream) => void): EventStream | undefined {
    const { name } = caller.principal;
    const own = this.#open.get(name) ?? new Set();
    if (this.#stopping || own.size >= MAX_STREAMS_PER_TOKEN) {
      const reason = this.#stopping
        ? 'The server is stopping.'
        : `A token has at most ${MAX_STREAMS_PER_TOKEN} streams.`;
      sendJson(response, this.#stopping ? 503 : 429, errorResponse(InvalidRequest, reason));
    }
    if (response.writableEnded || response.destroyed) return undefined;
    const stream = new EventStream(response, recheck);
    const end = (): void => hangUp(stream);
    this.#open.set(name, own.add(end));
    stream.ended.addEventListener('abort', () => own.delete(end) && own.size === 0 && this.#open.delete(name));
    return stream;
  }

  /** The stream on which a 2025 session hears notices. */
  openForSession(
    visit: Visit,
    key: string,
    hangUp = (stream: EventStream): void => stream.end(),
  ): EventStream | undefined {
    const stream = this.open(visit, hangUp);
    if (!stream) return undefined;
    const { session, release } = this.sessions.keep(key, () => stream.end());
    const stop = session.listen(this.#source, visit.caller.principal, (notice) =>
      stream.send({ jsonrpc: '2.0', ...notice }),
    );
    stream.ended.addEventListener('abort', () => {
      stop();
      release();
    });
    return stream;
  }

  openLegacy(visit: Visit): void {
    const id = randomUUID();
    const key = `${visit.caller.principal.name}\n${id}`;
    const stream = this.openForSession(visit, key, (own) => this.#legacy.get(key)?.running || own.end());
    if (!stream) return;
    this.#legacy.set(key, { stream, running: 0 });
    stream.ended.addEventListener('abort', () => {
      this.#legacy.delete(key);
      this.#exchanges.cancelIn(key);
      this.sessions.end(key);
    });
    stream.event('endpoint', `${visit.request.url?.split('?', 1)[0]}?sessionId=${id}`);
  }

  /** Takes a message if it was posted to the address that a legacy stream named. */
  postLegacy({ request, response, caller }: Visit, body: unknown): boolean {
    const id = request.url?.match(/[?&]sessionId=([^&]*)/)?.[1];
    if (id === undefined) return false;
    const session = `${caller.principal.name}\n${id}`;
    const client = this.#legacy.get(session);
    const message = messageIn(body);
    if (!client) sendJson(response, 404, errorResponse(InvalidRequest, 'The session has ended.', idOf(body)));
    else if (!message) sendJson(response, 400, errorResponse(InvalidRequest, 'Send one JSON-RPC message.', idOf(body)));
    else {
      response.writeHead(202).end();
      if (!('method' in message && 'id' in message)) this.#exchanges.take(message, session);
      else {
        if (message.method === 'initialize') client.greeting = newSessionId(message.params);
        const { greeting, stream } = client;
        const visitor = {
          ...caller,
          session,
          client: clientOf(greeting),
          capabilities: () => capabilitiesOf(greeting),
        };
        const respond = (answer: JSONRPCMessage): void => {
          stream.send(answer);
          if (--client.running === 0 && this.#stopping) stream.end();
        };
        client.running++;
        this.#exchanges.ask(message, visitor, respond, (early) => stream.send(early));
      }
    }
    return true;
  }

  hangUp(): void {
    this.#stopping = true;
    for (const own of this.#open.values()) for (const end of own) end();
  }
}

function messageIn(body: unknown): JSONRPCMessage | undefined {
  try {
    parseJSONRPCMessage(body);
    return body as JSONRPCMessage;
  } catch {
    return undefined;
  }
}
