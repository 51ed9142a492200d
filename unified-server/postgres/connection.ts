import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type pg from 'pg';
import { serialize } from 'pg-protocol';
import { CutoverError } from '../../core/errors.ts';
import { parseMessage } from './backend-messages.ts';
import type { DataRow } from './data-row.ts';
import { connectClient } from './handshake.ts';
import { MessageReader } from './message-reader.ts';
import type { Statement } from './sql.ts';
import type { DatabaseAddress } from './url.ts';

const code = (letter: string): number => letter.charCodeAt(0);
const [DATA_ROW, READY, ERROR] = [code('D'), code('Z'), code('E')];
const [ROW_DESCRIPTION, PARAMETER_DESCRIPTION] = [code('T'), code('t')];
const [COMMAND_COMPLETE, PORTAL_SUSPENDED] = [code('C'), code('s')];

const BIND_NOTHING = serialize.bind();

/** An answer as Postgres's own text. */
export interface RawRows {
  /** The message that names the columns and their types. Unset where the statement gives no rows. */
  description?: Buffer;
  rows: DataRow[];
  /** The answer passed its allowance, so more rows were coming and the connection was dropped. */
  cut: boolean;
  /** Set where a statement was described rather than run. */
  parameterTypes?: number[];
}

/** One for each statement that was described, in order. Where none was, one without rows. */
export type Answers = [RawRows, ...RawRows[]];

const noRows = (): RawRows => ({ description: undefined, rows: [], cut: false });

/** The messages that run one statement. A `name` keeps it prepared; leave out `text` once it is. */
export function messagesFor(
  { text, values }: Partial<Statement>,
  { name = '', describe = false, rows = 0 } = {},
): Buffer[] {
  return [
    ...(text === undefined ? [] : [serialize.parse({ name, text })]),
    name || values?.length ? serialize.bind({ statement: name, values: values as (string | null)[] }) : BIND_NOTHING,
    ...(describe ? [serialize.describe({ type: 'P' })] : []),
    serialize.execute({ rows }),
  ];
}

interface Exchange {
  answers: Answers;
  /** The last of those. */
  answer: RawRows;
  /** Between the description of our statement and the end of its rows. */
  described: boolean;
  error?: Error;
  resolve(answers: Answers): void;
  reject(error: Error): void;
}

/** One connection to Postgres. `pg` opens it, and the messages after that are ours to send and to read. */
export class Connection {
  /** False once the connection has failed or been dropped. */
  alive = true;
  readonly #client: pg.Client;
  readonly #reader = new MessageReader({
    onMessage: (chunk, start, end) => this.#take(chunk, start, end),
    onExceeded: (type) => this.#cut(type),
  });
  #exchange: Exchange | undefined;

  private constructor(client: pg.Client) {
    this.#client = client;
    client.on('error', (error) => this.destroy(error));
  }

  static async open(address: DatabaseAddress, applicationName: string): Promise<Connection> {
    const connection = new Connection(
      await connectClient(address, { application_name: applicationName, keepAlive: true }),
    );
    connection.#stream.removeAllListeners('data').on('data', connection.#reader.read);
    return connection;
  }

  /** The process id that came with the handshake. A pooler makes one up. */
  get announcedPid(): number {
    return (this.#client as unknown as { processID: number }).processID;
  }

  /** Sends messages in one write, the last of them a Sync or a Query. */
  exchange(messages: Buffer[], allowance = Number.POSITIVE_INFINITY): Promise<Answers> {
    if (!this.alive) return Promise.reject(new Error('The connection is closed'));
    return new Promise((resolve, reject) => {
      const answer = noRows();
      this.#exchange = { answers: [answer], answer, described: false, resolve, reject };
      this.#reader.allowance = allowance;
      this.#stream.write(Buffer.concat(messages));
    });
  }

  /** Asks Postgres, on a connection of its own, to stop what this one runs. It gives no answer. */
  cancel(): void {
    const { host, port, processID, secretKey } = this.#client as pg.Client & { processID: number; secretKey: number };
    const socket = host.startsWith('/') ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host);
    socket.setTimeout(1000, () => socket.destroy()).on('error', () => {});
    // Not half-closed: PgBouncer drops a request whose sender has already left.
    socket.resume().write(serialize.cancel(processID, secretKey));
  }

  destroy(cause = new Error('The connection was dropped')): void {
    this.alive = false;
    this.#exchange?.reject(this.#exchange.error ?? cause);
    this.#exchange = undefined;
    this.#stream.destroy();
  }

  /** Says goodbye, so that Postgres does not log a lost client. */
  close(): void {
    if (this.alive) this.#stream.write(serialize.end());
    this.destroy();
  }

  #take(chunk: Buffer, start: number, end: number): void {
    const type = chunk[start];
    const exchange = this.#exchange;
    if (!exchange) {
      // An error between two exchanges is the server's last word, as at a shutdown.
      if (type === ERROR) this.destroy();
    } else if (type === DATA_ROW) {
      if (exchange.described) exchange.answer.rows.push(chunk.subarray(start, end));
    } else if (type === ROW_DESCRIPTION) {
      if (exchange.answer.description) {
        exchange.answer = noRows();
        exchange.answers.push(exchange.answer);
      }
      exchange.answer.description = chunk.subarray(start, end);
      exchange.described = true;
    } else if (type === COMMAND_COMPLETE || type === PORTAL_SUSPENDED) exchange.described = false;
    else if (type === ERROR) exchange.error ??= parseMessage<Error>(chunk.subarray(start, end));
    else if (type === PARAMETER_DESCRIPTION)
      exchange.answer.parameterTypes = parseMessage<{ dataTypeIDs: number[] }>(chunk.subarray(start, end)).dataTypeIDs;
    else if (type === READY) {
      this.#exchange = undefined;
      this.#reader.allowance = Number.POSITIVE_INFINITY;
      if (exchange.error) exchange.reject(exchange.error);
      else exchange.resolve(exchange.answers);
    }
  }

  #cut(type: number): void {
    const exchange = this.#exchange;
    // The rows may also have come just short of the allowance, and a message that follows them past it.
    if (exchange && (type === DATA_ROW || (type !== ERROR && !exchange.error && exchange.answer.rows.length > 0))) {
      exchange.answer.cut = true;
      exchange.resolve(exchange.answers);
    }
    this.cancel();
    const hint = 'Ask for less, for example with left() or length().';
    this.destroy(new CutoverError('too_large', "Postgres's messages are larger than the limit on bytes.", hint));
  }

  get #stream(): Duplex {
    return this.#client.connection.stream;
  }
}
