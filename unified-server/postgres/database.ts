import { CutoverError } from '../../core/errors.ts';
import type { GuardedSql } from '../sql-guard/guard.ts';
import type { Policy } from '../sql-guard/policy.ts';
import type { ReadStatement } from '../sql-guard/read.ts';
import { isFailedCondition } from '../sql-guard/stamps.ts';
import { areJson } from './column-types.ts';
import type { Limits } from './config.ts';
import type { RawRows } from './connection.ts';
import { cellsOf } from './data-row.ts';
import { parameterText } from './parameters.ts';
import type { Borrower } from './pool.ts';
import { Layout, Rows } from './rows.ts';
import type { Read } from './session.ts';
import { type Sql, sql } from './sql.ts';
import type { Profile, Target } from './target.ts';

/** The most that our own SQL may bring into memory to work on, whatever the limits on an answer. */
const WORKING_ROWS = 1_000_000;
const WORKING_BYTES = 32 * 1024 * 1024;
/** The planner overrates catalogue queries, and compiling one has taken thirty times as long as running it. */
const NO_JIT = sql`set local jit = off`.recurring().statement();
/** Left to choose, Postgres plans a prepared catalogue query anew each time, which takes longer than running it. */
const ONE_PLAN = sql`set local plan_cache_mode = force_generic_plan`.recurring().statement();
/** With only pg_catalog on the path, Postgres writes every other name in a definition with its schema. */
const GUARD_SETUP = [NO_JIT, ONE_PLAN, sql`set local search_path = pg_catalog`.recurring().statement()];

export interface Page {
  offset: number;
  limit: number;
}

export interface QueryOptions {
  params?: readonly unknown[];
  maxRows?: number;
  /** Ours, run first in the same transaction. */
  setup?: readonly Sql[];
  /** Ours, run after the rollback, to undo what `setup` leaves in the session. */
  cleanup?: readonly string[];
}

/** What a tool is given: one product's database, already authorised, read-only and capped, for one call. */
export class Database {
  readonly product: string;
  readonly instance: string;
  /** As `server_version_num`, such as 170004. */
  readonly version: number;
  /** All that a tool may show. */
  readonly schemas: readonly string[];
  readonly policy: Policy;
  readonly limits: Limits;
  protected readonly target: Target;
  protected readonly borrower: Borrower;
  protected readonly searchPath: readonly string[];

  constructor(target: Target, profile: Profile, borrower: Borrower, limits: Limits) {
    this.product = target.product;
    this.instance = target.instance;
    this.version = profile.version;
    this.schemas = profile.schemas;
    this.policy = target.policy;
    this.limits = limits;
    this.target = target;
    this.borrower = borrower;
    this.searchPath = profile.searchPath;
  }

  /** Our own SQL, as an answer within the product's limits. */
  rows(query: Sql, maxRows = this.limits.maxRows): Promise<Rows> {
    return this.#rows(this.#ours(query), maxRows);
  }

  /** One page of a listing. The query must end with an ORDER BY that leaves no ties. */
  async page(query: Sql, { offset, limit }: Page): Promise<Rows> {
    const rows = await this.rows(sql`${query} offset ${offset} limit ${limit + 1}`, limit);
    rows.offset = offset;
    return rows;
  }

  /** All rows of our own SQL, to work on. Cells are as in an answer: `int8` and `numeric` are strings. */
  async objects<Row>(query: Sql): Promise<Row[]> {
    const rows = await this.decode(await this.#work(query), WORKING_ROWS);
    if (!rows.truncated) return rows.objects<Row>();
    throw new CutoverError('too_large', 'There is too much here to work on in one call.', 'Narrow the call.');
  }

  /** Judges a caller's statement by this database's catalogue. */
  guard(statement: ReadStatement): Promise<GuardedSql> {
    return this.target.guard.judge(statement, async (query) => {
      const { rows } = await this.#work(query.recurring(), { setup: GUARD_SETUP, mayShareAnswer: true });
      return rows.flatMap(cellsOf)[0];
    });
  }

  /** `guard` and then `query`. Where the views and functions of a statement only need checking, that takes no round trip. */
  async run(statement: ReadStatement, options?: QueryOptions): Promise<Rows> {
    const presumed = this.target.guard.presume(statement);
    try {
      if (presumed) return await this.query(presumed, options);
    } catch (error) {
      if (!presumed?.condition || !isFailedCondition(error)) throw error;
    }
    return await this.query(await this.guard(statement), options);
  }

  /** A caller's statement. Only the guard can make the type. */
  async query(guarded: GuardedSql, options: QueryOptions = {}): Promise<Rows> {
    const { params = [], maxRows = this.limits.maxRows, setup, cleanup } = options;
    const { text, searchPath, userCode, parameterCount } = guarded;
    if (params.length !== parameterCount) {
      const message = `The SQL takes ${parameterCount} parameters, and ${params.length} were given.`;
      throw new CutoverError('invalid_arguments', message, 'Give one value in `params` for each of $1, $2 and so on.');
    }
    const takesJson = params.some(Array.isArray) ? await this.#jsonParameters(guarded) : [];
    const values = params.map((value, index) => parameterText(value, takesJson[index] ?? false));
    const read = {
      statement: { text, values },
      searchPath,
      userCode,
      condition: conditionOf(guarded),
      setup: setup?.map((step) => step.statement()),
      cleanup,
    };
    return await this.#rows(read, maxRows);
  }

  protected decode(raw: RawRows, maxRows: number): Rows | Promise<Rows> {
    const layout = this.target.types.layoutOf(raw, (query) => this.#work(query));
    return layout instanceof Layout
      ? new Rows(raw, layout, maxRows)
      : layout.then((late) => new Rows(raw, late, maxRows));
  }

  #rows(read: Omit<Read, 'rows' | 'maxBytes'>, wanted: number): Promise<Rows> {
    const maxRows = Math.min(wanted, this.limits.maxRows);
    // One row too many tells a full answer from a truncated one.
    const capped = Object.assign(read, { rows: maxRows + 1, maxBytes: this.limits.maxBytes });
    return this.#read(capped).then((raw) => this.decode(raw, maxRows));
  }

  #work(query: Sql, more?: Pick<Read, 'setup' | 'mayShareAnswer'>): Promise<RawRows> {
    return this.#read({ ...this.#ours(query), ...more, rows: WORKING_ROWS + 1, maxBytes: WORKING_BYTES });
  }

  #ours(query: Sql): Omit<Read, 'rows' | 'maxBytes'> {
    const statement = query.statement();
    return { statement, searchPath: this.searchPath, setup: statement.recurs ? [NO_JIT, ONE_PLAN] : [NO_JIT] };
  }

  async #jsonParameters(guarded: GuardedSql): Promise<boolean[]> {
    const { text, searchPath } = guarded;
    const described = { statement: { text, values: [] }, searchPath, condition: conditionOf(guarded) };
    const read = { ...described, rows: 0, maxBytes: WORKING_BYTES, describeOnly: true };
    return areJson((await this.#read(read)).parameterTypes ?? [], (query) => this.#work(query));
  }

  #read(read: Read): Promise<RawRows> {
    return this.target.batches.read(this.borrower, read);
  }
}

function conditionOf({ condition }: GuardedSql): Read['condition'] {
  return condition && { setup: GUARD_SETUP, statement: condition };
}

/** What a tool with the `admin` scope is given. */
export class AdminDatabase extends Database {
  /** Runs our own SQL outside a read-only transaction. Qualify every name in it. */
  async command(query: Sql): Promise<Rows> {
    const raw = await this.target.pool.use(this.borrower, (session) =>
      session.command(query.statement(), this.searchPath),
    );
    return this.decode(raw, this.limits.maxRows);
  }
}
