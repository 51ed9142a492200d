import { Roster } from '../../core/roster.ts';
import type { RawRows } from './connection.ts';
import { patrol } from './patrol.ts';
import type { Borrower, Pool } from './pool.ts';
import { leavesNothing, type Read, type Session } from './session.ts';
import { sameTexts } from './sql.ts';

/** A larger batch saves little more, and leaves Postgres idle while we fill it. */
const MAX_BATCH = 8;
/** While we are what limits the rate, a second busy backend would only take the processor from us. */
const MAX_HELD_BATCH = 16;
/** A batch that has not ended by this round of the patrol is given up, which is within 100 ms. */
const MAX_ROUNDS = 2;
/** After one that was too slow or too large there is none for this long. Each costs a connection, and holds up reads. */
const REST_MS = 10_000;

interface Load {
  isOverworked(): boolean;
  isComputing(): boolean;
}

interface Batch {
  token: string;
  reads: [Read, ...Read[]];
  waiting: Waiter[];
}

interface Waiter {
  borrower: Borrower;
  read: Read;
  /** Which of the batch's reads answers it. */
  index: number;
  answer(rows: RawRows | Promise<RawRows>): void;
}

/**
 * Sends the reads that one token makes at the same moment in one write, which spares both us and Postgres about a
 * fifth of the work. It is done only while reads are quick and either this thread or the pool is what limits them.
 * A batch is only an attempt. After any failure or delay each of its reads runs again alone, so that errors, limits
 * and cancelling are dealt with in one place.
 */
export class Batches {
  readonly #pool: Pool;
  readonly #load: Load;
  /** By token. Each leaves when it is full, or else at the end of this turn of the event loop, unless it is held. */
  readonly #forming = new Roster<string, Batch>();
  /** How many batches each token has under way. */
  readonly #underWay = new Map<string, number>();
  #turnEnd: NodeJS.Immediate | undefined;
  #restUntil = 0;

  constructor(pool: Pool, load: Load) {
    this.#pool = pool;
    this.#load = load;
  }

  read(borrower: Borrower, read: Read): Promise<RawRows> {
    if (!leavesNothing(read) || !this.#suits(borrower.name)) return this.#alone(borrower, read);
    return new Promise((answer) => this.#add({ borrower, read, index: 0, answer }));
  }

  #suits(token: string): boolean {
    const { isQuick, slots } = this.#pool;
    if (!isQuick || (!this.#load.isOverworked() && slots.hasRoomFor(token))) return false;
    // A batch that is given up takes a place in the queue for each read, and keeps its own for a moment.
    const batches = (this.#underWay.get(token) ?? 0) + 1;
    return slots.couldQueue(token, batches * (MAX_HELD_BATCH + 1)) && performance.now() >= this.#restUntil;
  }

  #add(waiter: Waiter): void {
    const { read } = waiter;
    const token = waiter.borrower.name;
    const batch = this.#forming.get(token);
    if (!batch || !sameTexts(read.searchPath, batch.reads[0].searchPath)) {
      if (batch) void this.#send(batch);
      this.#forming.set(token, { token, reads: [read], waiting: [waiter] });
      this.#turnEnd ??= setImmediate(() => {
        this.#turnEnd = undefined;
        for (const formed of this.#forming.values()) this.#sendUnlessHeld(formed);
      });
      return;
    }
    const twin = read.mayShareAnswer ? batch.reads.findIndex((other) => areTwins(read, other)) : -1;
    waiter.index = twin >= 0 ? twin : batch.reads.push(read) - 1;
    batch.waiting.push(waiter);
    if (batch.reads.length >= MAX_BATCH) this.#sendUnlessHeld(batch);
  }

  /** While our own work limits the rate, a batch goes on filling as long as its token has another under way. */
  #sendUnlessHeld(batch: Batch): void {
    const { token, reads } = batch;
    const isHeld = reads.length < MAX_HELD_BATCH && this.#underWay.has(token) && this.#load.isComputing();
    if (!isHeld) void this.#send(batch);
  }

  async #send({ token, reads, waiting }: Batch): Promise<void> {
    this.#forming.take(token);
    const isWorthwhile = waiting.length > 1 && performance.now() >= this.#restUntil;
    if (!isWorthwhile || waiting.some(({ borrower }) => borrower.signal?.aborted)) return this.#scatter(waiting);
    const signal = { aborted: false };
    let rounds = 0;
    this.#underWay.set(token, (this.#underWay.get(token) ?? 0) + 1);
    const giveUp = (): void => {
      signal.aborted = true;
      this.#restUntil = performance.now() + REST_MS;
      this.#scatter(waiting);
      this.#cameBack(token, reads.length);
    };
    let isSent = false;
    let givingUp: NodeJS.Immediate | undefined;
    const dismiss = patrol(() => {
      if (++rounds !== MAX_ROUNDS) return;
      // Its answer may lie unread, so first look at the sockets. One that still queues must free its place in this round.
      if (isSent) givingUp = setImmediate(giveUp);
      else giveUp();
    });
    const send = (session: Session): Promise<RawRows[]> => {
      isSent = true;
      return session.read(reads);
    };
    const answers = await this.#pool.use({ name: token, signal }, send).catch(() => []);
    dismiss();
    clearImmediate(givingUp);
    const isCut = answers.some(({ cut }) => cut);
    if (isCut) this.#restUntil = performance.now() + REST_MS;
    if (!signal.aborted) this.#cameBack(token, reads.length);
    if (isCut || answers.length !== reads.length) return this.#scatter(waiting);
    for (const { answer, index } of waiting) answer(answers[index] as RawRows);
  }

  #cameBack(token: string, size: number): void {
    const others = (this.#underWay.get(token) as number) - 1;
    if (others > 0) this.#underWay.set(token, others);
    else this.#underWay.delete(token);
    const next = this.#forming.get(token);
    if (next && others === 0 && this.#load.isComputing()) this.#sendEvened(next, size);
    else if (next) this.#sendUnlessHeld(next);
  }

  /**
   * We answer the last batch, and take its callers' next reads, while Postgres runs this one. If this one is larger, we
   * then wait, and the two sizes go on alternating. So half of its excess stays behind.
   */
  #sendEvened(batch: Batch, lastSize: number): void {
    const { reads, waiting } = batch;
    const size = Math.ceil((reads.length + lastSize) / 2);
    reads.splice(size);
    void this.#send({ ...batch, waiting: waiting.filter(({ index }) => index < size) });
    for (const waiter of waiting) if (waiter.index >= size) this.#add({ ...waiter, index: 0 });
  }

  /** Empties the list. */
  #scatter(waiting: Waiter[]): void {
    for (const { borrower, read, answer } of waiting.splice(0)) answer(this.#alone(borrower, read));
  }

  #alone(borrower: Borrower, read: Read): Promise<RawRows> {
    return this.#pool.use(borrower, (session) => session.read([read])).then(([rows]) => rows);
  }
}

function areTwins({ statement }: Read, other: Read): boolean {
  const { text, values } = other.statement;
  return other.mayShareAnswer === true && sameTexts(statement.values, values) && statement.text === text;
}
