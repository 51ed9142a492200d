import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Msg } from '@nats-io/transport-node';
import { type CryptoKey, compactDecrypt, exportJWK, generateKeyPair, type JWK } from 'jose';
import { CutoverError, cancelled } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import type { Logger } from '../core/logger.ts';
import type { Stamp } from './events.ts';
import {
  ASK_MS,
  decoded,
  fits,
  type Grant,
  JobQueue,
  LEASE_MS,
  type Note,
  noteSchema,
  type Outcome,
  QUEUE,
  REOFFER_MS,
  type Ticket,
} from './job-queue.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import type { NatsLink } from './nats-link.ts';
import { Roll } from './worker-roll.ts';

const ROUND_MS = 500;
const NEVER = Number.NEGATIVE_INFINITY;

interface Open<Job, Result> {
  job: Job;
  offeredAt: number;
  heardAt: number;
  resolve(result: Result | undefined): void;
  reject(error: unknown): void;
}

/**
 * Hands jobs to the workers of one stamp. A job is open here until its first outcome comes, and NATS holds only tickets
 * for it. So whatever NATS or a worker loses or repeats, each job has one result.
 */
export class JobDispatcher<Job, Result> {
  readonly #id = randomUUID();
  readonly #stamp: Stamp;
  readonly #link: KeptLink;
  readonly #queue: JobQueue;
  readonly #roll: Roll;
  readonly #keys: { secret: CryptoKey; shown: JWK };
  readonly #open = new Map<number, Open<Job, Result>>();
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  #listening: NatsLink | undefined;
  #count = 0;

  private constructor(config: NatsConfig, stamp: Stamp, logger: Logger, secret: CryptoKey, shown: JWK) {
    this.#stamp = stamp;
    this.#link = new KeptLink(config, QUEUE);
    this.#queue = new JobQueue(config, logger);
    this.#roll = new Roll(stamp, logger);
    this.#keys = { secret, shown };
    this.#running = this.#keepGoing();
  }

  static async open<Job, Result>(config: NatsConfig, stamp: Stamp, logger: Logger) {
    const { privateKey, publicKey } = await generateKeyPair('ECDH-ES');
    return new JobDispatcher<Job, Result>(config, stamp, logger, privateKey, await exportJWK(publicKey));
  }

  /** Waits for as long as it takes. Gives nothing where the job or its result is too large for a message. */
  run(job: Job, signal: AbortSignal): Promise<Result | undefined> {
    if (signal.aborted) return Promise.reject(cancelled());
    const id = ++this.#count;
    const stop = (): void => this.#open.get(id)?.reject(cancelled());
    signal.addEventListener('abort', stop);
    return new Promise<Result | undefined>((resolve, reject) => {
      const open = { job, offeredAt: NEVER, heardAt: NEVER, resolve, reject };
      this.#open.set(id, open);
      // The next round makes up for a failure.
      if (this.#listening) this.#offer(this.#listening, id, open).catch(() => {});
    }).finally(() => {
      this.#open.delete(id);
      signal.removeEventListener('abort', stop);
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#link.close();
    await this.#running;
  }

  async #keepGoing(): Promise<void> {
    const { signal } = this.#closing;
    do {
      try {
        await this.#link.use((link) => this.#round(link));
        this.#queue.answered();
      } catch (error) {
        if (!signal.aborted) this.#queue.failed(error);
      }
    } while (await sleep(ROUND_MS, true, { signal }).catch(() => false));
  }

  async #round(link: NatsLink): Promise<void> {
    if (link !== this.#listening) await this.#listen(link);
    const hopeless = this.#open.size > 0 && this.#roll.review();
    if (hopeless) for (const open of this.#open.values()) open.reject(hopeless);
    const rollCall = JSON.stringify({ dispatcher: this.#id, stamp: this.#stamp });
    link.connection.publish(this.#queue.rollCall(this.#stamp), rollCall);
    const now = performance.now();
    const due = [...this.#open].filter(([, { offeredAt, heardAt }]) => now - Math.max(offeredAt, heardAt) > REOFFER_MS);
    await Promise.all(due.map(([id, open]) => this.#offer(link, id, open)));
  }

  async #listen(link: NatsLink): Promise<void> {
    link.connection.subscribe(this.#queue.notes(this.#id), {
      // A worker whose note gets no answer tries again.
      callback: (error, message) => void (error || this.#hear(link, message).catch(() => {})),
    });
    await this.#queue.ensure(link);
    this.#listening = link;
    // Workers have thrown away the tickets that they could not hand in.
    for (const open of this.#open.values()) open.offeredAt = NEVER;
  }

  async #offer(link: NatsLink, job: number, open: Open<Job, Result>): Promise<void> {
    const ticket: Ticket = { dispatcher: this.#id, job };
    open.offeredAt = performance.now();
    try {
      const stream = link.manager.jetstream();
      await stream.publish(this.#queue.tickets(this.#stamp), JSON.stringify(ticket), { timeout: ASK_MS });
    } catch (error) {
      open.offeredAt = NEVER;
      throw error;
    }
  }

  async #hear(link: NatsLink, message: Msg): Promise<void> {
    const note = decoded(noteSchema, message);
    if (!note) return;
    if (note.type === 'present') return this.#roll.present(note.worker, note.stamp);
    const open = this.#open.get(note.job);
    if (note.type === 'claim') return void message.respond(this.#grant(link, open));
    if (open) open.heardAt = performance.now();
    if (open && note.type === 'outcome') await this.#settle(open, note);
    message.respond();
  }

  #grant(link: NatsLink, open: Open<Job, Result> | undefined): string {
    const worded = (grant: Grant<Job>): string => JSON.stringify(grant);
    if (!open) return worded({ status: 'settled' });
    if (performance.now() - open.heardAt < LEASE_MS) return worded({ status: 'taken' });
    open.heardAt = performance.now();
    const granted = worded({ status: 'granted', job: open.job, key: this.#keys.shown });
    if (fits(link, granted)) return granted;
    open.resolve(undefined);
    return worded({ status: 'settled' });
  }

  async #settle(open: Open<Job, Result>, { worker, sealed }: Extract<Note, { type: 'outcome' }>): Promise<void> {
    if (sealed === undefined) return open.resolve(undefined);
    const { plaintext } = await compactDecrypt(sealed, this.#keys.secret);
    const outcome = parseJson(new TextDecoder().decode(plaintext)) as Outcome<Result>;
    if ('result' in outcome) return open.resolve(outcome.result);
    const { code, message, hint } = outcome.error;
    open.reject(new CutoverError(code, `At the worker ${worker}: ${message}`, hint));
  }
}
