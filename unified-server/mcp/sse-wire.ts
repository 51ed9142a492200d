import {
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

const OPENING_MS = 30_000;

/** The transport of 2024: one stream carries all that the server says, and names the address to post to. */
export class SseWire implements Wire {
  readonly #remote: Remote;
  readonly #maxBytes: number;
  readonly #closing = new AbortController();
  #inbox!: URL;

  constructor(remote: Remote, maxBytes: number) {
    this.#remote = remote;
    this.#maxBytes = maxBytes;
  }

  async start(events: WireEvents): Promise<void> {
    const { url } = this.#remote;
    const late = setTimeout(() => this.#closing.abort(new Error('It named no address for messages.')), OPENING_MS);
    const inbox = await new Promise<string>((named, failed) => {
      this.#read(events, named).catch((reason) => {
        failed(reason);
        events.lost(reason);
      });
    }).finally(() => clearTimeout(late));
    this.#inbox = new URL(inbox, url);
    // Our credentials would go there.
    if (this.#inbox.origin !== new URL(url).origin) throw new Error('It asked for messages at another origin.');
  }

  async send(message: Message, given?: Record<string, string>): Promise<void> {
    const response = await fetchFrom(this.#remote, this.#inbox, {
      method: 'POST',
      signal: this.#closing.signal,
      headers: { 'content-type': 'application/json', ...given },
      body: JSON.stringify(message),
    });
    const text = await readText(response, this.#maxBytes);
    if (!response.ok) throw new HttpRefusal(response.status, text);
  }

  async close(): Promise<void> {
    this.#closing.abort();
  }

  async #read(events: WireEvents, named: (inbox: string) => void): Promise<never> {
    const response = await fetchFrom(this.#remote, this.#remote.url, {
      ...PATIENTLY,
      signal: this.#closing.signal,
      headers: { accept: 'text/event-stream' },
    });
    if (!isEventStream(response)) throw new HttpRefusal(response.status, await readText(response, this.#maxBytes));
    await readEvents(response, this.#maxBytes, events.refused, (event) =>
      event.event === 'endpoint' ? named(event.data) : deliverEvent(event, events),
    );
    throw new Error('Connection closed');
  }
}
