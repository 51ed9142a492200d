import pg from 'pg';
import { CutoverError, cancelled, messageOf } from '../../core/errors.ts';
import { backlogMs, workedMs } from '../../core/overwork.ts';
import { shortened } from '../../core/words.ts';
import type { Limits } from './config.ts';
import { Pace } from './pace.ts';
import { patrol } from './patrol.ts';
import { Session } from './session.ts';
import { Slots } from './slots.ts';
import type { DatabaseAddress } from './url.ts';

/** Postgres quotes the value that it rejects, however long. */
const MAX_MESSAGE_LENGTH = 2000;
const IDLE_MS = 60_000;
const MIN_WAIT_MS = 30_000;
/** Postgres's own time-out comes first. Ours is for a server that hangs, or ignores it. */
const TIMEOUT_GRACE_MS = 500;
/** A request to cancel is lost if it arrives before the statement has started, so it is repeated. */
const CANCEL_EVERY_MS = 200;
const CANCEL_TRIES = 5;

/** SQLSTATEs that say that the database cannot be used, rather than that the statement is wrong. */
const UNUSABLE = /^(08(?!P01)|28|3D000|53300|57P0)/;
const QUERY_CANCELED = '57014';
const READ_ONLY_TRANSACTION = '25006';

/** On whose behalf a connection is used. */
export interface Borrower {
  name: string;
  signal?: Pick<AbortSignal, 'aborted'>;
}

/** The connections to one instance of one product. None is opened until it is needed. */
export class Pool {
  readonly #target: string;
  readonly #address: DatabaseAddress;
  readonly #applicationName: string;
  readonly #timeoutMs: number;
  readonly #slots: Slots;
  readonly #pace = new Pace();
  #idle: { session: Session; since: number }[] = [];
  #sweeper: NodeJS.Timeout | undefined;
  #closed = false;
  #lent = 0;
  #isDown = false;

  constructor(target: string, address: DatabaseAddress, applicationName: string, limits: Limits) {
    this.#target = target;
    this.#address = address;
    this.#applicationName = applicationName;
    this.#timeoutMs = limits.timeoutMs;
    this.#slots = new Slots(limits.connections, limits.maxWaiting, Math.max(limits.timeoutMs, MIN_WAIT_MS));
  }

  get connections(): { busy: number; idle: number } {
    return { busy: this.#lent, idle: this.#idle.filter(({ session }) => session.connection.alive).length };
  }

  /** Whether its last use found the database unavailable. */
  get isDown(): boolean {
    return this.#isDown;
  }

  get isQuick(): boolean {
    return this.#pace.isQuick;
  }

  get slots(): Pick<Slots, 'hasRoomFor' | 'couldQueue'> {
    return this.#slots;
  }

  /** Lends a session to `work`. A time-out or the borrower's signal stops its statement in Postgres. */
  async use<Result>(borrower: Borrower, work: (session: Session) => Promise<Result>): Promise<Result> {
    const turn = this.#slots.acquire(borrower.name, borrower.signal);
    if (turn) await turn;
    let session: Session | undefined;
    try {
      session = this.#takeIdle() ?? (await this.#open());
      this.#lent++;
      this.#isDown = false;
      return await this.#supervise(session, borrower.signal, work);
    } finally {
      if (session) this.#giveBack(session);
      this.#slots.release(borrower.name);
    }
  }

  close(): void {
    this.#closed = true;
    this.#closeIdle(Number.POSITIVE_INFINITY);
  }

  async #open(): Promise<Session> {
    return Session.open(this.#address, this.#applicationName, this.#timeoutMs).catch((error) => {
      throw this.#unavailable(error);
    });
  }

  async #supervise<Result>(
    session: Session,
    signal: Borrower['signal'],
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    if (signal?.aborted) throw cancelled();
    const { connection } = session;
    const start = performance.now();
    const askedAt = workedMs();
    let tries = 0;
    let due = start + this.#timeoutMs + TIMEOUT_GRACE_MS;
    const dismiss = patrol((now) => {
      if (tries === 0 && signal?.aborted) due = Math.min(due, now + 1);
      if (now < due) return;
      due = now + CANCEL_EVERY_MS;
      if (tries++ < CANCEL_TRIES) connection.cancel();
      else connection.destroy();
    });
    try {
      const result = await work(session);
      this.#pace.succeeded(performance.now() - start - backlogMs(askedAt));
      return result;
    } catch (error) {
      this.#pace.failed();
      if (signal?.aborted) throw cancelled();
      throw this.#explain(error, performance.now() - start, tries > 0);
    } finally {
      dismiss();
      // A request to cancel may still be on its way, and must not meet the next call.
      if (tries > 0) connection.close();
    }
  }

  #explain(error: unknown, elapsedMs: number, interrupted: boolean): CutoverError {
    if (error instanceof CutoverError) return error;
    const state = error instanceof pg.DatabaseError ? (error.code ?? '') : undefined;
    if (interrupted || (state === QUERY_CANCELED && elapsedMs >= this.#timeoutMs - 1)) {
      const hint = 'Narrow the statement, or raise `limits.timeoutMs`.';
      return new CutoverError('timeout', `The statement was stopped at the time limit of ${this.#timeoutMs} ms.`, hint);
    }
    if (state === undefined || UNUSABLE.test(state)) return this.#unavailable(error);
    const { message, hint } = error as pg.DatabaseError;
    const code = state === READ_ONLY_TRANSACTION ? 'not_a_read' : 'sql_error';
    const advice = shortened(hint ?? `Postgres reported SQLSTATE ${state}.`, MAX_MESSAGE_LENGTH);
    return new CutoverError(code, shortened(message, MAX_MESSAGE_LENGTH), advice, { cause: error });
  }

  #unavailable(cause: unknown): CutoverError {
    this.#isDown = true;
    const message = `The database of ${this.#target} is not available: ${messageOf(cause)}`;
    return new CutoverError('unavailable', message, 'Try again. If it lasts, check the database and its `url`.', {
      cause,
    });
  }

  #takeIdle(): Session | undefined {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      if (idle.session.connection.alive) return idle.session;
    }
    return undefined;
  }

  #giveBack(session: Session): void {
    this.#lent--;
    if (this.#closed) session.connection.close();
    if (!session.connection.alive) return;
    this.#idle.push({ session, since: performance.now() });
    this.#sweeper ??= setInterval(() => this.#closeIdle(performance.now() - IDLE_MS), IDLE_MS / 4).unref();
  }

  #closeIdle(before: number): void {
    for (const { session, since } of this.#idle) if (since < before) session.connection.close();
    this.#idle = this.#idle.filter(({ session }) => session.connection.alive);
    if (this.#idle.length > 0) return;
    clearInterval(this.#sweeper);
    this.#sweeper = undefined;
  }
}
