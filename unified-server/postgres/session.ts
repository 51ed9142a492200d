import { serialize } from 'pg-protocol';
import { type Answers, Connection, messagesFor, type RawRows } from './connection.ts';
import { cellsOf } from './data-row.ts';
import { Prepared } from './prepared.ts';
import { quoted, type Statement, sameTexts, sql } from './sql.ts';
import type { DatabaseAddress } from './url.ts';

const BEGIN = sql`begin read only`.recurring().statement();
const ROLLBACK = sql`rollback`.recurring().statement();
const SYNC = serialize.sync();

/** What a rollback does not undo. */
const RESET = ['select pg_catalog.pg_advisory_unlock_all()', 'discard sequences'];

/** A row on the wire takes at most three times its JSON, so past four times the answer is surely over its limit. */
const WIRE_BYTES_PER_BYTE = 4;
const WIRE_SLACK_BYTES = 256 * 1024;

/** One statement to run in a read-only transaction, and all that goes around it. */
export interface Read {
  statement: Statement;
  searchPath: readonly string[];
  /** The portal gives at most this many rows. */
  rows: number;
  maxBytes: number;
  /** Ours, run before it in a transaction of its own. If that fails, Postgres does not even parse the statement. */
  condition?: { setup: readonly Statement[]; statement: Statement };
  /** Ours, run first in the same transaction. */
  setup?: readonly Statement[];
  /** Ours, run after the rollback, whether or not the statement failed. */
  cleanup?: readonly string[];
  /** Set where the statement may run the product's own functions, which can leave things behind in a session. */
  userCode?: 'judged' | 'unjudged';
  /** Asks for the types of the parameters, and runs nothing. */
  describeOnly?: boolean;
  /** The same statement of another such read may answer it, if that has not been sent yet. */
  mayShareAnswer?: boolean;
}

/** Whether a read leaves nothing in its session, and so may be followed by another, or be run again. */
export function leavesNothing({ userCode, cleanup, describeOnly }: Read): boolean {
  return !userCode && !cleanup && !describeOnly;
}

/** A connection with the settings that exact values and the guard depend on. Every read on it is rolled back. */
export class Session {
  readonly connection: Connection;
  /** Behind a pooler the next transaction may get another backend, so nothing can be left in the session. */
  readonly #shared: boolean;
  readonly #timeoutMs: number;
  readonly #prepared: Prepared;
  #searchPath: readonly string[] | undefined;

  private constructor(connection: Connection, shared: boolean, timeoutMs: number) {
    this.connection = connection;
    this.#shared = shared;
    this.#timeoutMs = timeoutMs;
    this.#prepared = new Prepared(!shared);
  }

  static async open(address: DatabaseAddress, applicationName: string, timeoutMs: number): Promise<Session> {
    const connection = await Connection.open(address, applicationName);
    const deadline = setTimeout(() => connection.destroy(), Math.max(timeoutMs, 10_000));
    try {
      const [{ rows }] = await connection.exchange([
        serialize.query('select pg_catalog.pg_backend_pid(), pg_catalog.version()'),
      ]);
      const [pid, version] = rows.flatMap(cellsOf);
      // PGlite gives all its clients one session, under the same process id.
      const shared = Number(pid) !== connection.announcedPid || /emscripten|wasm|pglite/i.test(version ?? '');
      return new Session(connection, shared, timeoutMs);
    } catch (error) {
      connection.destroy();
      throw error;
    } finally {
      clearTimeout(deadline);
    }
  }

  /** Runs each in a transaction of its own. Several must have the same path, and each be one that `leavesNothing`. */
  async read(reads: readonly [Read, ...Read[]]): Promise<Answers> {
    const [read] = reads;
    if (this.#needsConfiguring(read.searchPath)) await this.#configure(read.searchPath);
    const cleanup = [...(read.cleanup ?? []), ...(read.userCode ? RESET : [])];
    const messages: Buffer[] = [];
    let checked: Statement | undefined;
    for (const one of reads) {
      const { condition, setup = [] } = one;
      if (condition && condition.statement !== checked) {
        checked = condition.statement;
        this.#transact(messages, read.searchPath, [...condition.setup, checked]);
      }
      this.#transact(messages, read.searchPath, setup, one);
    }
    for (const text of cleanup) messages.push(...messagesFor({ text }));
    messages.push(SYNC);
    const maxBytes = Math.min(...reads.map((one) => one.maxBytes)) * Math.max(WIRE_BYTES_PER_BYTE, reads.length);
    try {
      return await this.connection.exchange(messages, maxBytes + WIRE_SLACK_BYTES);
    } catch (error) {
      // Postgres skipped the rest.
      this.#prepared.doubt();
      const undo = ['rollback', ...cleanup].join('; ');
      await this.connection.exchange([serialize.query(undo)]).catch(() => this.connection.destroy());
      throw error;
    } finally {
      // Code that nobody judged may keep anything, a dblink connection for one. Only the session's end undoes it all.
      if (read.userCode === 'unjudged') this.connection.close();
    }
  }

  /** Runs one of our statements outside any transaction, as VACUUM needs. */
  async command(statement: Statement, searchPath: readonly string[]): Promise<RawRows> {
    if (this.#needsConfiguring(searchPath)) await this.#configure(searchPath);
    return (await this.connection.exchange([...messagesFor(statement, { describe: true }), SYNC]))[0];
  }

  /** Adds the messages of one transaction. Only its `read` gives an answer. */
  #transact(messages: Buffer[], searchPath: readonly string[], steps: readonly Statement[], read?: Read): void {
    const prepared = this.#prepared;
    messages.push(...prepared.run(BEGIN));
    if (this.#shared) messages.push(...messagesFor(this.#settings(searchPath)));
    for (const step of steps) messages.push(...prepared.run(step));
    if (read?.describeOnly)
      messages.push(serialize.parse({ text: read.statement.text }), serialize.describe({ type: 'S' }));
    else if (read) messages.push(...prepared.run(read.statement, { describe: true, rows: read.rows }));
    messages.push(...prepared.run(ROLLBACK));
  }

  #needsConfiguring(searchPath: readonly string[]): boolean {
    return !this.#shared && !sameTexts(searchPath, this.#searchPath);
  }

  /** Saves each read a statement. A rollback undoes whatever a read sets, so these hold for the next one too. */
  async #configure(searchPath: readonly string[]): Promise<void> {
    await this.connection.exchange([...messagesFor(this.#settings(searchPath)), SYNC]);
    this.#searchPath = searchPath;
  }

  #settings(searchPath: readonly string[]): Statement {
    // The guard's parser reads a backslash in a literal as `standard_conforming_strings = on` does.
    return sql`
      select pg_catalog.set_config(name, value, ${this.#shared})
      from (values ('search_path', ${pathSetting(searchPath)}::text), ('statement_timeout', ${this.#timeoutMs}::text),
                   ('standard_conforming_strings', 'on'), ('array_nulls', 'on'), ('DateStyle', 'ISO'),
                   ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'), ('bytea_output', 'hex'),
                   ('client_min_messages', 'error')
           ) as settings (name, value)`.statement();
  }
}

function pathSetting(schemas: readonly string[]): string {
  // Unless it is named, the temporary schema comes first.
  return [...schemas.map((schema) => quoted(schema)), 'pg_temp'].join(', ');
}
