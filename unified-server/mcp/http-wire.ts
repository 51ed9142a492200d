import { setTimeout as sleep } from 'node:timers/promises';
import { MODERN_REVISION } from './message.ts';
import { standardHeaders } from './request-headers.ts';
import {
  deliver,
  deliverEvent,
  fetchFrom,
  HttpRefusal,
  isEventStream,
  type Message,
  PATIENTLY,
  type Remote,
  readEvents,
  readText,
  type Wire,
  type WireEvents,
} from './wire.ts';

const RETRY_MS = 1000;
const MAX_RETRY_MS = 30_000;
const GOODBYE_MS = 1000;
/** Some servers send a stream's headers only with its first event. */
const OPENING_MS = 250;

/** The server has forgotten our session, and so has not run the request. */
export class SessionExpired extends HttpRefusal {}

/** Streamable HTTP, of either generation. */
export class HttpWire implements Wire {
  revision: string | undefined;
  session: string | undefined;
  readonly #remote: Remote;
  readonly #maxBytes: number;
  readonly #closing = new AbortController();
  readonly #reading = new Map<unknown, AbortController>();
  #events!: WireEvents;

  constructor(remote: Remote, maxBytes: number) {
    this.#remote = remote;
    this.#maxBytes = maxBytes;
  }

  async start(events: WireEvents): Promise<void> {
    this.#events = events;
  }

  /** For a request, it settles when its stream has ended. */
  async send(message: Message, given?: Record<string, string>): Promise<void> {
    const modern = this.revision === MODERN_REVISION;
    const id = message.method === undefined ? undefined : message.id;
    // In 2026 a request is cancelled by hanging up, and nothing but requests is sent.
    if (modern && id === undefined) return;
    const reading = new AbortController();
    this.#reading.set(id ?? reading, reading);
    try {
      const init = { signal: reading.signal, body: JSON.stringify(message), ...(id !== undefined && PATIENTLY) };
      const response = await this.#fetch('POST', init, {
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...(modern && standardHeaders(message)),
        ...given,
      });
      if (message.method === 'initialize') this.session = response.headers.get('mcp-session-id') ?? undefined;
      if (isEventStream(response)) return await this.#follow(response, reading.signal, id);
      const text = await readText(response, this.#maxBytes);
      if (response.ok) return id === undefined ? undefined : deliver(text, this.#events, id);
      if (modern && [400, 404].includes(response.status) && text.includes('"jsonrpc"')) deliver(text, this.#events, id);
      throw this.#refusal(response.status, text);
    } finally {
      this.#reading.delete(id ?? reading);
    }
  }

  abandon(id: Message['id']): void {
    this.#reading.get(id)?.abort();
  }

  /** Opens the stream on which a 2025 server says what belongs to no request, and keeps it open. */
  listen(expired: () => void): Promise<unknown> {
    return new Promise((opened) => {
      setTimeout(opened, OPENING_MS).unref();
      this.#keepListening(() => opened(undefined), expired).catch(() => {});
    });
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    for (const controller of [this.#closing, ...this.#reading.values()]) controller.abort();
    if (this.session === undefined) return;
    await this.#fetch('DELETE', { signal: AbortSignal.timeout(GOODBYE_MS) })
      .then((response) => response.body?.cancel())
      .catch(() => {});
  }

  async #keepListening(opened: () => void, expired: () => void): Promise<void> {
    const { signal } = this.#closing;
    let wasOpen = false;
    for (let waitMs = RETRY_MS; ; waitMs = Math.min(waitMs * 2, MAX_RETRY_MS)) {
      const response = await this.#fetch('GET', { signal, ...PATIENTLY }, { accept: 'text/event-stream' }).catch(
        () => {},
      );
      opened();
      if (response && isEventStream(response)) {
        wasOpen = true;
        const retryMs = await readEvents(response, this.#maxBytes, this.#events.refused, (event) =>
          deliverEvent(event, this.#events),
        ).catch(() => {});
        waitMs = Math.max(retryMs ?? 0, RETRY_MS);
      } else if (response) {
        const refusal = this.#refusal(response.status, await readText(response, this.#maxBytes));
        if (wasOpen && refusal instanceof SessionExpired) return expired();
        if (!wasOpen && response.status < 500) return;
      }
      await sleep(waitMs, undefined, { signal, ref: false });
    }
  }

  /** A server may hang up before its answer, and have us fetch the rest by the last event's id. */
  async #follow(first: Response, signal: AbortSignal, id: Message['id']): Promise<void> {
    let answered = id === undefined;
    let last: string | undefined;
    let waitMs = RETRY_MS;
    const events: WireEvents = {
      ...this.#events,
      received: (message, during) => {
        answered ||= message.method === undefined;
        this.#events.received(message, during);
      },
    };
    const refused: WireEvents['refused'] = (_, reason) => {
      answered = true;
      events.refused(id, reason);
    };
    for (let response = first; isEventStream(response);) {
      const retryMs = await readEvents(response, this.#maxBytes, refused, (event) => {
        last = event.id ?? last;
        deliverEvent(event, events, id);
        // A server need not end a resumed stream after the answer.
        if (answered && response !== first) this.abandon(id);
      });
      if (answered || last === undefined) return;
      waitMs = retryMs ?? waitMs;
      await sleep(waitMs, undefined, { signal });
      response = await this.#fetch(
        'GET',
        { signal, ...PATIENTLY },
        { accept: 'text/event-stream', 'last-event-id': last },
      );
    }
  }

  #refusal(status: number, body: string): HttpRefusal {
    // The specification says 404, but the SDK's own examples answer 400.
    const forgotten = status === 404 || (status === 400 && /session|not initialized/i.test(body));
    return new (forgotten && this.session !== undefined ? SessionExpired : HttpRefusal)(status, body);
  }

  #fetch(method: string, init: RequestInit, headers: Record<string, string> = {}): Promise<Response> {
    if (this.session !== undefined) headers['mcp-session-id'] = this.session;
    if (this.revision !== undefined) headers['mcp-protocol-version'] = this.revision;
    return fetchFrom(this.#remote, this.#remote.url, { ...init, method, headers });
  }
}
