import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { CutoverError, messageOf } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import { bucketOf, StateBucket } from './state-bucket.ts';
import { type Change, nameOf, type StateFile, type StateRecord } from './state-file.ts';

/** A change reaches every replica within this, and the time of two requests. */
const POLL_MS = 200;
const RETRY_MS = 500;
/** How long a process that starts, or a write, waits for NATS before it goes on with this machine's copy. */
const PATIENCE_MS = 2500;
const ATTEMPTS = 10;

/**
 * Keeps this machine's copy of the state and the bucket on NATS alike. The later record of a key wins in both
 * directions, so one rule covers a replica that was cut off, a bucket that was lost and the first move to NATS.
 */
export class StateSync {
  readonly #file: StateFile;
  readonly #link: KeptLink;
  readonly #logger: Logger;
  readonly #inTurn = pLimit(1);
  readonly #stopping = new AbortController();
  /** The records that have been reported as too large. */
  readonly #oversized = new Set<string>();
  #bucket: StateBucket | undefined;
  #running: Promise<void> | undefined;
  #failing = false;
  #unwritable = false;
  #syncedAt: number | undefined;

  constructor(file: StateFile, config: NatsConfig, logger: Logger) {
    this.#file = file;
    this.#link = new KeptLink(config, `The bucket ${bucketOf(config)}`);
    this.#logger = logger;
  }

  /** When this copy was last known to be current. */
  get syncedAt(): number | undefined {
    return this.#syncedAt;
  }

  get isCutOff(): boolean {
    return this.#failing || this.#syncedAt === undefined;
  }

  async start(): Promise<void> {
    const first = this.#trySync();
    this.#running = first.then(() => this.#run());
    await inTime(first);
  }

  async write(change: Change, ifFree = false): Promise<boolean> {
    if (ifFree) return this.#claim(change);
    await this.#file.write(change);
    if (this.#failing || !(await inTime(this.#trySync())))
      this.#logger.warn({}, 'The change holds on this machine. Others get it once a process here reaches NATS.');
    return true;
  }

  async close(): Promise<void> {
    this.#stopping.abort();
    await this.#link.close();
    await this.#running;
    await this.#inTurn(() => {});
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (await sleep(this.#failing ? RETRY_MS : POLL_MS, true, { signal }).catch(() => false)) await this.#trySync();
  }

  async #trySync(): Promise<boolean> {
    try {
      await this.#withBucket((bucket) => this.#send(bucket));
      if (this.#failing) this.#logger.info({}, 'Tokens, modes and saved queries are in step with NATS again.');
      this.#failing = false;
    } catch (error) {
      if (!this.#failing && !this.#stopping.signal.aborted)
        this.#logger.warn({}, `${messageOf(error)} Using this machine's copy of tokens, modes and saved queries.`);
      this.#failing = true;
    }
    return !this.#failing;
  }

  #withBucket<Result>(work: (bucket: StateBucket) => Promise<Result>): Promise<Result> {
    return this.#inTurn(() =>
      this.#link.use(async (link) => {
        const known = this.#bucket?.link === link ? this.#bucket : undefined;
        // Until all has gone well, the bucket may have news that the file has not taken.
        this.#bucket = undefined;
        const bucket = known ?? (await StateBucket.open(link));
        const asked = this.#file.clock();
        const news = await bucket.news();
        await this.#merge(news);
        // The bucket may lack what this machine knows, or have been given something older.
        if (!known || news.some((record) => this.#file.hasLater(record)))
          await this.#send(bucket, () => this.#file.shared());
        this.#syncedAt = asked;
        const result = await work(bucket);
        this.#bucket = bucket;
        return result;
      }),
    );
  }

  async #send(bucket: StateBucket, records = () => this.#file.unsent()): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const all = records().filter((record) => this.#canSend(bucket, record));
      const stored = [];
      for (const record of all) if (!bucket.lacks(record) || (await bucket.put(record))) stored.push(record);
      await this.#merge(stored);
      if (stored.length === all.length) return bucket.removeExpired(this.#file.clock());
      await this.#merge(await bucket.news());
    }
    throw new Error('other machines keep changing the same keys');
  }

  /** One record that NATS would refuse must not hold up the others, which may be revocations. */
  #canSend(bucket: StateBucket, record: StateRecord): boolean {
    const name = nameOf(record);
    if (this.#oversized.has(`${name}@${record.stamp}`)) return false;
    if (bucket.fits(record)) return true;
    this.#oversized.add(`${name}@${record.stamp}`);
    this.#logger.warn({}, `${name} is too large for NATS, so it holds on this machine only.`);
    return false;
  }

  async #merge(records: StateRecord[]): Promise<void> {
    try {
      await this.#file.merge(records);
      this.#unwritable = false;
    } catch (error) {
      const meanwhile = 'Changes from other machines hold in this process, and are stored once it can be.';
      if (!this.#unwritable) this.#logger.warn({}, `state.db cannot be written: ${messageOf(error)}. ${meanwhile}`);
      this.#unwritable = true;
    }
  }

  /** Only the bucket can say that a key is free on every machine. */
  async #claim(change: Change): Promise<boolean> {
    if (this.#failing) {
      const message = 'NATS cannot be reached, so it is unknown whether another replica has taken this name.';
      throw new CutoverError('unavailable', message, 'Try again once NATS is back.');
    }
    return this.#withBucket(async (bucket) => {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (this.#file.get(change.collection, change.key) !== undefined) return false;
        const record = this.#file.stamped(change);
        if (!bucket.fits(record))
          throw new CutoverError('too_large', 'It is too large for one NATS message.', 'Make it smaller.');
        const won = await bucket.put(record);
        await this.#merge(won ? [record] : await bucket.news());
        if (won) return true;
      }
      return false;
    });
  }
}

async function inTime(work: Promise<boolean>): Promise<boolean> {
  return Promise.race([work, sleep(PATIENCE_MS, false, { ref: false })]);
}
