import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { type Fetch, withinOrigin } from '../access/redirects.ts';
import { decodeMessage, EDGE_LENGTH, idAtEdges } from './message.ts';

export const MAX_ANSWER_DEPTH = 1000;
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Any JSON-RPC message. */
export interface Message {
  jsonrpc?: '2.0';
  id?: string | number;
  method?: string;
  params?: Record<string, unknown>;
  result?: Record<string, unknown>;
  error?: { code: number; message: string; data?: unknown };
}

export interface WireEvents {
  /** `during` is the request on whose own stream the message came. */
  received(message: Message, during?: Message['id']): void;
  /** The answer to this request cannot be taken. */
  refused(id: Message['id'], reason: Error): void;
  lost(reason: Error): void;
}

/** Carries messages to another server and back. The SDK's transports round big numbers, and hide a message's stream. */
export interface Wire {
  start(events: WireEvents): Promise<void>;
  send(message: Message, headers?: Record<string, string>): Promise<void>;
  /** Stops reading a request's own stream. */
  abandon?(id: Message['id']): void;
  close(): Promise<void>;
}

export interface Remote {
  url: string;
  headers?: Readonly<Record<string, string>>;
  /** Makes every request, so that it can add headers which change. */
  fetch?: Fetch;
  /** With `sse`, Streamable HTTP is not tried first. */
  transport?: 'http' | 'sse';
}

/** A server's refusal of an HTTP request. */
export class HttpRefusal extends Error {
  readonly status: number;

  constructor(status: number, body: string) {
    super(`HTTP ${status} ${body.slice(0, 500)}`.trim());
    this.status = status;
  }
}

export function unusableAnswer(reason: string): CutoverError {
  return new CutoverError('upstream_error', `The answer was dropped. ${reason}`, 'The call has run. Ask for less.');
}

function oversized(maxBytes: number): CutoverError {
  return unusableAnswer(`It is larger than the limit of ${maxBytes} bytes.`);
}

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where Node keeps what `fetch` sends its requests through. */
const NODE_DISPATCHER = Symbol.for('undici.globalDispatcher.2');
const untimed: Dispatcher = {
  dispatch: (options, handler) =>
    (Reflect.get(globalThis, NODE_DISPATCHER) as Dispatcher).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
};

/** For a call or a standing stream, which we end ourselves. `fetch` would give up after five silent minutes. */
export const PATIENTLY: object = { dispatcher: untimed };

export function fetchFrom(
  remote: Remote,
  url: string | URL,
  init: RequestInit & { headers: Record<string, string> },
): Promise<Response> {
  const own = Object.entries(remote.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
  return (remote.fetch ?? withinOrigin(fetch))(url, {
    ...init,
    headers: { ...Object.fromEntries(own), ...init.headers },
  });
}

export function isEventStream(response: Response): boolean {
  return response.ok && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
}

export async function readText(response: Response, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of response.body ?? []) {
    length += chunk.length;
    if (length > maxBytes) throw oversized(maxBytes);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/**
 * Reads a stream to its end, and gives the wait that it asked for before the next. An event that is too large is
 * skipped, and the call that it answers is refused.
 */
export async function readEvents(
  response: Response,
  maxBytes: number,
  refused: WireEvents['refused'],
  onEvent: (event: EventSourceMessage) => void,
): Promise<number | undefined> {
  const decoder = new TextDecoder();
  let retryMs: number | undefined;
  const parser = createParser({ onEvent, onRetry: (ms) => (retryMs = Math.min(ms, MAX_TIMER_MS)) });
  let [head, tail, length] = ['', '', 0];
  for await (const chunk of response.body ?? []) {
    for (const line of decoder.decode(chunk, { stream: true }).match(/[^\n]*\n|[^\n]+/g) ?? []) {
      head += line.slice(0, EDGE_LENGTH - head.length);
      tail = (tail + line.slice(-EDGE_LENGTH)).slice(-EDGE_LENGTH);
      length += Buffer.byteLength(line);
      if (length <= maxBytes) parser.feed(line);
      if (!/\n\r?\n$/.test(tail)) continue;
      if (length > maxBytes) {
        parser.reset();
        refused(idAtEdges(head.replace(/^[^{]*/, ''), tail), oversized(maxBytes));
      }
      [head, tail, length] = ['', '', 0];
    }
  }
  return retryMs;
}

/** Events of other types, such as a server's pings, hold no message. */
export function deliverEvent({ event, data }: EventSourceMessage, events: WireEvents, during?: Message['id']): void {
  if (!event || event === 'message') deliver(data, events, during);
}

/** Hands on the messages in a text. */
export function deliver(text: string, events: WireEvents, during?: Message['id']): void {
  if (text === '') return;
  const decoded = decodeMessage(text, MAX_ANSWER_DEPTH);
  if ('refusal' in decoded) events.refused(during ?? decoded.refusal.id, unusableAnswer(decoded.refusal.error.message));
  else for (const message of [decoded.message].flat()) if (isObject(message)) events.received(message, during);
}
