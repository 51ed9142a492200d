import { setMaxListeners } from 'node:events';
import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import { Server as Listener, type Socket } from 'node:net';
import { CutoverError } from '../../core/errors.ts';
import { drained } from '../../core/shutdown.ts';

/** A client may be writing to a kept-alive connection just as we close it, and would see only a reset. */
const LINGER_MS = 200;
/** For the errors of the calls that were stopped to reach their callers. */
const LAST_WORDS_MS = 2000;

export function notStarted(): CutoverError {
  return new CutoverError('unavailable', 'The server is stopping, and has not run the call.', 'Send it again.');
}

export function cutShort(): CutoverError {
  const hint = 'It may have had its effect. Call again if that is safe, or raise `drainTimeout`.';
  return new CutoverError('unavailable', 'The server stopped before the call had finished.', hint);
}

/** Stops an HTTP server without leaving a request unanswered. It listens while calls run, so that probes are told. */
export class Drain {
  started = false;
  readonly #server: Server;
  readonly #overdue = new AbortController();
  readonly #late = new WeakSet<Socket>();
  readonly #answered = (): number => this.#unanswered--;
  #unanswered = 0;
  #connections = 0;

  constructor(server: Server) {
    this.#server = server;
    setMaxListeners(0, this.#overdue.signal);
    server.on('connection', (socket) => {
      this.#connections++;
      socket.on('close', () => this.#connections--);
      if (this.started) this.#late.add(socket);
    });
  }

  /** Aborted when the calls that still run must stop. */
  get overdue(): AbortSignal {
    return this.#overdue.signal;
  }

  /** Says whether a request may start work. A connection from before the drain may bring one more. */
  admit(request: IncomingMessage, response: ServerResponse): boolean {
    if (this.started) {
      response.shouldKeepAlive = false;
      if (this.#late.has(request.socket) || this.overdue.aborted) return false;
    }
    this.#unanswered++;
    response.on('close', this.#answered);
    return true;
  }

  /** `stopCalls` answers the calls that outlast `limitMs`. */
  async run(limitMs: number, stopCalls: () => Promise<void>): Promise<void> {
    const deadline = performance.now() + limitMs;
    const isIdle = (): boolean => this.#unanswered === 0;
    this.started = true;
    await drained(isIdle, limitMs);
    // The HTTP server's own `close` would also drop the kept-alive connections.
    Listener.prototype.close.call(this.#server);
    await drained(() => this.#connections === 0, LINGER_MS);
    await drained(isIdle, deadline - performance.now());
    this.#overdue.abort();
    await stopCalls();
    await drained(isIdle, LAST_WORDS_MS);
    this.#server.close().closeAllConnections();
  }
}
