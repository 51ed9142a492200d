import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';

const SHADOW_LIMITS = {
  /** Well under a pool's size, so that callers always find a connection. */
  concurrency: 2,
  maxCalls: 1000,
  maxBytes: 128 * 1024 * 1024,
  drainMs: 2000,
};

/** Lets the call's event be committed and its reply be written before its comparison starts. */
const AFTER_REPLY_MS = 5;
const REPORT_MS = 1000;

export interface ShadowQueueOptions {
  /** Told how many jobs were dropped or failed since the last time. */
  onDropped(count: number): Promise<void>;
  onError(error: unknown): void;
  limits?: typeof SHADOW_LIMITS;
}

/** Runs comparisons in the background. Each one is either finished or counted as dropped. */
export class ShadowQueue {
  readonly #options: Required<ShadowQueueOptions>;
  readonly #limit: LimitFunction;
  readonly #jobs = new Map<AbortController, Promise<void>>();
  #bytes = 0;
  #dropped = 0;
  #report: NodeJS.Timeout | undefined;
  #closing = false;

  constructor(options: ShadowQueueOptions) {
    this.#options = { limits: SHADOW_LIMITS, ...options };
    this.#limit = pLimit(this.#options.limits.concurrency);
  }

  /** Never waits. `bytes` is the size of what the job holds on to. */
  offer(bytes: number, job: (signal: AbortSignal) => Promise<void>): void {
    const { maxCalls, maxBytes } = this.#options.limits;
    if (this.#closing || this.#jobs.size >= maxCalls || this.#bytes + bytes > maxBytes) {
      this.#drop();
      return;
    }
    const stopping = new AbortController();
    const { signal } = stopping;
    this.#bytes += bytes;
    const done = sleep(AFTER_REPLY_MS)
      .then(() => this.#limit(() => (signal.aborted ? undefined : job(signal))))
      .catch((error) => {
        if (signal.aborted) return;
        this.#drop();
        this.#options.onError(error);
      })
      .finally(() => {
        this.#bytes -= bytes;
        this.#jobs.delete(stopping);
      });
    this.#jobs.set(stopping, done);
  }

  async close(): Promise<void> {
    this.#closing = true;
    const draining = new AbortController();
    const deadline = sleep(this.#options.limits.drainMs, undefined, { signal: draining.signal });
    await Promise.race([Promise.all(this.#jobs.values()), deadline]);
    draining.abort();
    this.#dropped += this.#jobs.size;
    for (const stopping of this.#jobs.keys()) stopping.abort();
    await this.#flush();
  }

  #drop(): void {
    this.#dropped++;
    this.#report ??= setTimeout(() => void this.#flush(), REPORT_MS).unref();
  }

  async #flush(): Promise<void> {
    const count = this.#dropped;
    clearTimeout(this.#report);
    this.#report = undefined;
    this.#dropped = 0;
    if (count > 0) await this.#options.onDropped(count).catch(this.#options.onError);
  }
}
