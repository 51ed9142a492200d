import type { ServerResponse } from 'node:http';

const CHECK_MS = 1000;
/** Proxies close a connection that is silent for long. */
const CHECKS_PER_KEEP_ALIVE = 15;
/** A client that does not read may leave this much waiting. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;

/** Whether the token of a request is still good. */
export type Recheck = () => Promise<boolean>;

/** A response of server-sent events, which ends when its token does. */
export class EventStream {
  readonly #response: ServerResponse;
  readonly #ending = new AbortController();

  constructor(response: ServerResponse, recheck: Recheck) {
    this.#response = response;
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
    });
    response.flushHeaders();
    let checks = 0;
    const timer = setInterval(async () => {
      if (++checks % CHECKS_PER_KEEP_ALIVE === 0) this.#write(': keep-alive\n\n');
      if (!(await recheck().catch(() => false))) this.end();
    }, CHECK_MS).unref();
    this.ended.addEventListener('abort', () => clearInterval(timer));
    response.on('close', () => this.end());
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  send(message: unknown): void {
    this.event('message', JSON.stringify(message));
  }

  event(name: string, data: string): void {
    this.#write(`event: ${name}\ndata: ${data}\n\n`);
  }

  end(): void {
    this.#response.end();
    this.#ending.abort();
  }

  #write(text: string): void {
    if (this.#response.writableLength > MAX_UNREAD_BYTES) this.#response.destroy();
    else if (!this.ended.aborted) this.#response.write(text);
  }
}
