import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Clock } from '../core/clock.ts';
import { CutoverError, messageOf } from '../core/errors.ts';
import { isOverworked } from '../core/overwork.ts';
import { decodeEvent, type Entry, type EventLog, type ReadOptions, startOf, type Watch } from './event-log.ts';
import type { EventStore } from './event-store.ts';
import { type BodyOf, EVENT_VERSION, type EventBody } from './events.ts';

export const HEARTBEAT_MS = 60_000;
/** A commit of fewer events costs more for itself than for them. */
const FEW = 8;
const PAGE = 500;
const POLL_MS = 100;

export interface WriterOptions {
  clock?: Clock;
  heartbeatMs?: number;
}

/**
 * One writer of the log. Its events are numbered, and lie between a `start` and a `stop` heartbeat,
 * so that a reader can prove a gap or a writer that fell silent.
 */
export class EmbeddedLog implements EventLog {
  readonly #store: EventStore;
  readonly #clock: Clock;
  readonly #heartbeatMs: number;
  readonly #writer = randomBytes(8).toString('hex');
  #watch: Watch = { watching: [] };
  #seq = 0;
  #last = { now: Number.NaN, at: '' };
  #heartbeats: NodeJS.Timeout | undefined;
  /** Events stay here until they are committed, so a failed commit leaves no gap. */
  readonly #pending: string[] = [];
  #commit: Promise<void> | undefined;
  #failing = false;
  #closed = false;

  constructor(store: EventStore, { clock = Date.now, heartbeatMs = HEARTBEAT_MS }: WriterOptions = {}) {
    this.#store = store;
    this.#clock = clock;
    this.#heartbeatMs = heartbeatMs;
  }

  watch(watch: Watch): Promise<void> {
    this.#watch = watch;
    return this.beat();
  }

  beat(): Promise<void> {
    return this.append(this.#heartbeat('alive'));
  }

  append(body: EventBody): Promise<void> {
    if (this.#closed) return Promise.reject(unwritable('the process is stopping'));
    if (this.#seq === 0) this.#start();
    this.#enqueue(body);
    this.#commit ??= this.#commitSoon();
    return this.#commit;
  }

  assertWritable(): void {
    if (this.#closed) throw unwritable('the process is stopping');
    if (this.#failing) this.#flush();
  }

  async *read(options: ReadOptions = {}): AsyncIterable<Entry> {
    const { follow } = options;
    let position = startOf(options, this.#store.end());
    // A reader that also writes, as replay does, must not chase its own events.
    const end = follow ? Number.POSITIVE_INFINITY : this.#store.end();
    while (position < end && !follow?.aborted) {
      const page = this.#store.after(position, PAGE).filter((stored) => stored.position <= end);
      if (page.length === 0 && !follow) return;
      for (const stored of page) {
        position = stored.position;
        yield { position, event: decodeEvent(stored.json) };
      }
      await (page.length > 0 ? nextTurn() : sleep(POLL_MS));
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    clearInterval(this.#heartbeats);
    const stopped = this.#seq > 0 ? this.append(this.#heartbeat('stop')) : undefined;
    this.#closed = true;
    await stopped;
  }

  #start(): void {
    this.#enqueue(this.#heartbeat('start'));
    // A heartbeat that cannot be committed stays pending, and calls report the failure.
    const beat = (): Promise<void> => this.beat().catch(() => {});
    this.#heartbeats = setInterval(beat, this.#heartbeatMs).unref();
  }

  #heartbeat(phase: BodyOf<'heartbeat'>['phase']): EventBody {
    return { type: 'heartbeat', phase, ...this.#watch };
  }

  #enqueue(body: EventBody): void {
    const fields = JSON.stringify(body).slice(1);
    const seq = ++this.#seq;
    const now = this.#clock();
    if (now !== this.#last.now) this.#last = { now, at: new Date(now).toISOString() };
    const { at } = this.#last;
    const writer = this.#writer;
    this.#pending.push(
      `{"v":${EVENT_VERSION},"id":"${writer}-${seq}","at":"${at}","writer":"${writer}","seq":${seq},${fields}`,
    );
  }

  /** All that is appended in one turn of the event loop shares a commit, and under load a few wait for the next too. */
  async #commitSoon(): Promise<void> {
    await nextTurn();
    if (this.#pending.length < FEW && isOverworked()) await nextTurn();
    this.#commit = undefined;
    this.#flush();
  }

  #flush(): void {
    if (this.#pending.length === 0) return;
    try {
      this.#store.commit(this.#pending);
      this.#failing = false;
    } catch (cause) {
      this.#failing = true;
      throw unwritable(messageOf(cause));
    }
  }
}

function unwritable(reason: string): CutoverError {
  const hint = 'Calls are refused rather than left unrecorded. Check that `dataDir` is writable and has room.';
  return new CutoverError('log_unavailable', `The event log cannot be written: ${reason}.`, hint);
}
