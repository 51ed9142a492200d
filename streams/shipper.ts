import { setTimeout as sleep } from 'node:timers/promises';
import type { StreamInfo } from '@nats-io/jetstream';
import pLimit from 'p-limit';
import type { Logger } from '../core/logger.ts';
import { sendBurst } from './burst.ts';
import type { EventStore } from './event-store.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import { ID_HEADER, type NatsLink, unreachable } from './nats-link.ts';
import { type Cursor, ShippingCursor, START } from './shipping-cursor.ts';

/** Small enough that building one burst keeps no call waiting for long. */
const MAX_BURST = 512;
const POLL_MS = 100;
const RETRY_MS = 1000;
/** With nothing to ship, this often we look whether the stream is still the one that we filled. */
const IDLE_CHECK_MS = 5000;
const LEASE_POLL_MS = 20;
/** A process that is ending gives up after this long without progress, and after the second time in any case. */
const STALL_MS = 2500;
const CLOSE_MS = 10_000;

/** Sends the store's events to the stream in order, whichever process wrote them. */
export class Shipper {
  readonly #store: EventStore;
  readonly #config: NatsConfig;
  readonly #logger: Logger;
  readonly #cursor: ShippingCursor;
  readonly #stopping = new AbortController();
  readonly #link: KeptLink;
  /** Within a process the lease is shared, so its readers and its background work take turns. */
  readonly #inTurn = pLimit(1);
  #running: Promise<void> | undefined;
  #burst = MAX_BURST;
  #careful = false;
  #closing = false;
  #failing = false;

  constructor(store: EventStore, config: NatsConfig, logger: Logger) {
    this.#store = store;
    this.#config = config;
    this.#logger = logger;
    this.#link = new KeptLink(config);
    this.#cursor = new ShippingCursor(store.sqlite, config.stream);
  }

  /** The position in the store up to which the stream has every event. */
  get shipped(): number {
    return this.#cursor.get().position;
  }

  /** Ships in the background from now on, through any outage. */
  start(): void {
    this.#running ??= this.#run();
  }

  /** Resolves once the stream holds all that the store holds now. */
  async catchUp(link: NatsLink): Promise<void> {
    for (const end = this.#store.end(); ;) if (await this.#inTurn(() => this.#step(link, end))) return;
  }

  /** Ships what is left, if NATS takes it promptly. The rest waits in the store for the next process. */
  async close(): Promise<void> {
    if (!this.#running || this.#closing) return;
    this.#closing = true;
    const deadline = performance.now() + CLOSE_MS;
    let last = this.#cursor.get().position;
    const watchdog = setInterval(() => {
      const { position } = this.#cursor.get();
      if (position === last || performance.now() > deadline) {
        this.#stopping.abort();
        this.#link.close();
      }
      last = position;
    }, STALL_MS);
    await this.#running.finally(() => clearInterval(watchdog));
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    for (let due = 0, isLast = false; !isLast && !signal.aborted;) {
      if (!this.#closing) await sleep(POLL_MS);
      isLast = this.#closing;
      try {
        const behind = !this.#failing && this.#cursor.get().position < this.#store.end();
        if (!behind && !isLast && performance.now() < due) continue;
        await this.#link.use((link) => this.catchUp(link));
        if (this.#failing) this.#logger.info({}, 'NATS has caught up with the events that waited.');
        this.#failing = false;
      } catch (cause) {
        const { message, hint } = unreachable(this.#config, cause);
        if (!this.#failing) this.#logger.warn({ hint }, message);
        this.#failing = true;
      }
      due = performance.now() + (this.#failing ? RETRY_MS : IDLE_CHECK_MS);
    }
    await this.#link.close();
  }

  /** Sends bursts until one fails, and says whether the stream is proved to hold all up to `end`. */
  async #step(link: NatsLink, end: number): Promise<boolean> {
    const from = this.#cursor.get();
    const stream = await link.stream();
    if (!(await holds(link, from))) {
      this.#logger.warn({}, `The stream ${this.#config.stream} lacks events that it had. Shipping them again.`);
      this.#cursor.move(from, START);
      return false;
    }
    if (from.position >= end) return true;
    const maxBytes = maxMessageBytes(link, stream);
    try {
      for (let last: Cursor | undefined = from; last; last = await this.#ship(link, last, maxBytes)) {
        if (last.position >= end) return true;
        if (!this.#cursor.lease()) return sleep(LEASE_POLL_MS, false);
      }
      return false;
    } finally {
      this.#cursor.release();
    }
  }

  /** Sends one burst, and gives the cursor after it. Nothing, where the cursor has to be looked at again. */
  async #ship(link: NatsLink, from: Cursor, maxBytes: number): Promise<Cursor | undefined> {
    if (this.#cursor.get().position !== from.position) return undefined;
    const events = this.#store.after(from.position, this.#burst);
    const { cursor, count } = await sendBurst(link, events, maxBytes, this.#careful);
    this.#careful = count < events.length;
    if (!cursor) return undefined;
    // Where other machines keep breaking the chain, short bursts waste less.
    this.#burst = Math.min(MAX_BURST, 2 * (count < events.length ? count : this.#burst));
    // The burst may have gone to a stream that replaced ours a moment ago.
    if (!(await holds(link, from))) return undefined;
    this.#cursor.move(from, cursor);
    return cursor;
  }
}

/** False of a stream that was replaced, restored from a backup or cut short by a power cut. */
async function holds(link: NatsLink, { id, sequence }: Cursor): Promise<boolean> {
  if (sequence === 0) return true;
  const message = await link.manager.streams.getMessage(link.config.stream, { seq: sequence });
  if (message) return message.header.get(ID_HEADER) === id;
  // What the stream's own limits or a purge removed was meant to go.
  return sequence < (await link.stream()).state.first_seq;
}

function maxMessageBytes(link: NatsLink, { config }: StreamInfo): number {
  const limit = link.connection.info?.max_payload ?? 0;
  return config.max_msg_size > 0 ? Math.min(limit, config.max_msg_size) : limit;
}
