import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import pg from 'pg';
import { serialize } from 'pg-protocol';
import { CutoverError } from '../../core/errors.ts';
import type { Statement } from './sql.ts';
import type { DatabaseAddress } from './url.ts';
import { WireMeter } from './wire-meter.ts';

const CONNECT_TIMEOUT_MS = 10_000;

export interface Field {
  name: string;
  dataTypeID: number;
}

/** An answer as Postgres's own text. */
export interface RawRows {
  fields: Field[];
  rows: (string | null)[][];
  /** The answer passed its allowance, so more rows were coming and the connection was dropped. */
  cut: boolean;
  /** Set where a statement was described rather than run. */
  parameterTypes?: number[];
}

/** The messages that run one statement. A `name` keeps it prepared; leave out `text` once it is. */
export function messagesFor(
  { text, values }: Partial<Statement>,
  { name = '', describe = false, rows = 0 } = {},
): Buffer[] {
  return [
    ...(text === undefined ? [] : [serialize.parse({ name, text })]),
    serialize.bind({ statement: name, values: values as (string | null)[] | undefined }),
    ...(describe ? [serialize.describe({ type: 'P' })] : []),
    serialize.execute({ rows }),
  ];
}

/** One connection to Postgres. `pg` opens it and parses what comes back; the messages sent are ours. */
export class Connection {
  /** False once the connection has failed or been dropped. */
  alive = true;
  readonly #client: pg.Client;
  #answer: RawRows | undefined;
  readonly #meter = new WireMeter((type) => this.#onExceeded?.(type));
  #onExceeded: ((messageType: string) => void) | undefined;

  private constructor(client: pg.Client) {
    this.#client = client;
    client.on('error', () => this.destroy());
    // `pg` passes this message to no query.
    client.connection.on('parameterDescription', ({ dataTypeIDs }: { dataTypeIDs: number[] }) => {
      if (this.#answer) this.#answer.parameterTypes = dataTypeIDs;
    });
  }

  static async open(address: DatabaseAddress, applicationName: string): Promise<Connection> {
    const client = new pg.Client({
      ...address.client,
      application_name: applicationName,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
    });
    const connection = new Connection(client);
    try {
      await client.connect();
    } catch (error) {
      connection.destroy();
      // libpq's `prefer` also goes on in the clear when the server's rules turn down the encrypted attempt.
      const declined = /does not support SSL|pg_hba\.conf/.test((error as Error).message);
      if (!address.tlsOptional || !declined) throw error;
      const clear = { ...address, tlsOptional: false, client: { ...address.client, ssl: false } };
      return Connection.open(clear, applicationName);
    }
    connection.#stream.on('data', connection.#meter.observe);
    return connection;
  }

  /** The process id that came with the handshake. A pooler makes one up. */
  get announcedPid(): number {
    return (this.#client as unknown as { processID: number }).processID;
  }

  /** Sends messages in one write, the last of them a Sync or a Query. Gives the rows of the one that was described. */
  exchange(messages: Buffer[], allowance = Number.POSITIVE_INFINITY): Promise<RawRows> {
    return new Promise((resolve, reject) => {
      const answer: RawRows = { fields: [], rows: [], cut: false };
      this.#answer = answer;
      let described = false;
      const ignore = (): void => {};
      const endOfRows = (): void => {
        described = false;
      };
      this.#onExceeded = (messageType) => {
        const hint = 'Ask for less, for example with left() or length().';
        if (messageType === 'D') resolve({ ...answer, cut: true });
        else reject(new CutoverError('too_large', "Postgres's messages are larger than the limit on bytes.", hint));
        this.cancel();
        this.destroy();
      };
      const query = {
        submit: () => {
          this.#meter.allowance = allowance;
          this.#stream.write(Buffer.concat(messages));
        },
        handleRowDescription({ fields }: { fields: Field[] }) {
          answer.fields = fields;
          described = true;
        },
        handleDataRow({ fields }: { fields: (string | null)[] }) {
          if (described) answer.rows.push(fields);
        },
        handleCommandComplete: endOfRows,
        handlePortalSuspended: endOfRows,
        handleEmptyQuery: ignore,
        handleError: reject,
        handleReadyForQuery: () => {
          this.#onExceeded = undefined;
          this.#answer = undefined;
          resolve(answer);
        },
      };
      this.#client.query(query);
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

  destroy(): void {
    this.alive = false;
    this.#stream.destroy();
  }

  /** Says goodbye, so that Postgres does not log a lost client. */
  close(): void {
    if (this.alive) this.#stream.write(serialize.end());
    this.destroy();
  }

  get #stream(): Duplex {
    return this.#client.connection.stream;
  }
}
