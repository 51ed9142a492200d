import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import type { PGlite } from '@electric-sql/pglite';
import { CANCEL_REQUEST_CODE, PGLiteSocketHandler, type PGLiteSocketHandlerOptions } from '@electric-sql/pglite-socket';
import { serialize } from 'pg-protocol';

type QueryQueue = PGLiteSocketHandlerOptions['queryQueue'];

interface Request {
  client: number;
  message: Uint8Array;
  reply?: (data: Uint8Array) => void;
}

const terminate = 'X'.charCodeAt(0);
const readyAndIdle = Buffer.from('Z\0\0\0\x05I', 'latin1');

/**
 * Gives PGlite's only session to one client at a time, until Postgres reports that it is idle again.
 *
 * pglite-socket's own queue holds the session only inside an explicit transaction. Elsewhere it mixes clients message
 * by message, so one client's Bind can take the statement that another has just parsed.
 */
class Turns implements Omit<QueryQueue, 'getQueueLength'> {
  readonly #db: PGlite;
  #waiting: Request[] = [];
  #holder: number | undefined;
  #draining = false;

  constructor(db: PGlite) {
    this.#db = db;
  }

  async enqueue(client: number, message: Uint8Array, reply?: Request['reply']): Promise<number> {
    // Terminate has no answer, so its turn would never end.
    if (message[0] !== terminate) this.#waiting.push({ client, message, reply });
    // A failure here ends the thread, which closes every connection instead of leaving them waiting.
    if (!this.#draining) void this.#drain();
    return 0;
  }

  clearQueueForHandler(client: number): void {
    this.#waiting = this.#waiting.filter((request) => request.client !== client);
  }

  async clearTransactionIfNeeded(client: number): Promise<void> {
    if (this.#holder !== client) return;
    // After an error, Postgres ignores everything up to a Sync.
    await this.enqueue(client, Buffer.concat([serialize.sync(), serialize.query('rollback')]));
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    for (let request = this.#next(); request; request = this.#next()) {
      this.#holder = request.client;
      const chunks: Buffer[] = [];
      await this.#db.execProtocolRawStream(request.message, { onRawData: (data) => chunks.push(Buffer.from(data)) });
      const answer = Buffer.concat(chunks);
      if (answer.subarray(-readyAndIdle.length).equals(readyAndIdle)) this.#holder = undefined;
      request.reply?.(answer);
    }
    this.#draining = false;
  }

  #next(): Request | undefined {
    const index = this.#waiting.findIndex(({ client }) => this.#holder === undefined || client === this.#holder);
    return index < 0 ? undefined : this.#waiting.splice(index, 1)[0];
  }
}

/**
 * Serves a PGlite on loopback, without a password, and returns its URL. As behind a pooler in transaction mode, a
 * transaction is private, but a session's settings and named statements are shared by all clients.
 */
export async function servePglite(db: PGlite): Promise<string> {
  // The library's queue type has private members, so no other class can be assigned to it.
  const queryQueue = new Turns(db) as unknown as QueryQueue;
  const server = createServer((socket) => {
    // The handler ignores a request to cancel, but its sender waits for us to hang up.
    socket.once('data', (first: Buffer) => {
      if (first.length >= 8 && first.readInt32BE(4) === CANCEL_REQUEST_CODE) socket.end();
    });
    void new PGLiteSocketHandler({ queryQueue, closeOnDetach: true }).attach(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `postgres://postgres@127.0.0.1:${(server.address() as AddressInfo).port}/postgres`;
}
