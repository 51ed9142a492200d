import { setTimeout as sleep } from 'node:timers/promises';
import { cancelled } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { type Entry, type EventLog, type ReadOptions, startOf, type Watch } from './event-log.ts';
import type { EventBody } from './events.ts';
import type { NatsConfig } from './nats-config.ts';
import { NatsLink, unreachable } from './nats-link.ts';
import { addSequence, type Ranges } from './sequence-set.ts';
import type { Shipper } from './shipper.ts';
import { eventIn, pageAfter } from './stream-pages.ts';

const POLL_MS = 200;
const ELECTION_MS = 30_000;

/** Where a read has got to. It outlives a connection. */
interface Progress {
  /** When the stream was made. Positions mean nothing in another. */
  created: string;
  position: number;
  /** Entries up to here are only noted as seen. */
  quietUntil: number;
  end: number;
  seen: Map<string, Ranges>;
  foreign: number;
  replaced?: true;
}

/** Commits on this machine, ships to JetStream in the background, and reads every machine's events from there. */
export class NatsLog implements EventLog {
  readonly #local: EventLog;
  readonly #config: NatsConfig;
  readonly #logger: Logger;
  readonly #shipper: Shipper;
  /** The links of reads that are under way. One that waits for a leader would keep the process alive. */
  readonly #reading = new Set<NatsLink>();
  #closed = false;

  constructor(local: EventLog, shipper: Shipper, config: NatsConfig, logger: Logger) {
    this.#local = local;
    this.#config = config;
    this.#logger = logger;
    this.#shipper = shipper;
  }

  append(body: EventBody): Promise<void> {
    this.#shipper.start();
    return this.#local.append(body);
  }

  watch(watch: Watch): Promise<void> {
    this.#shipper.start();
    return this.#local.watch(watch);
  }

  beat(): Promise<void> {
    this.#shipper.start();
    return this.#local.beat();
  }

  assertWritable(): void {
    this.#local.assertWritable();
  }

  async *read(options: ReadOptions = {}): AsyncIterable<Entry> {
    const { follow } = options;
    let progress: Progress | undefined;
    let inCluster = false;
    for (let failingSince: number | undefined; !follow?.aborted; await sleep(POLL_MS)) {
      let link: NatsLink | undefined;
      try {
        link = await NatsLink.open(this.#config, follow);
        if (this.#closed) throw cancelled();
        this.#reading.add(link);
        inCluster = link.connection.info?.cluster !== undefined;
        await this.#shipper.catchUp(link);
        progress ??= await begin(link, options);
        for await (const entry of this.#entries(link, progress, options)) {
          failingSince = undefined;
          yield entry;
        }
        return;
      } catch (cause) {
        if (follow?.aborted) return;
        const error = unreachable(this.#config, cause);
        if (this.#closed) throw link ? cancelled() : error;
        const isFirst = failingSince === undefined;
        failingSince ??= performance.now();
        // A follower that has started waits out any outage, and every reader waits for a cluster to elect a leader.
        const isPassing = inCluster && !progress?.replaced && performance.now() - failingSince < ELECTION_MS;
        if (error.code !== 'unavailable' || !(isPassing || (follow && progress))) throw error;
        if (isFirst) this.#logger.warn({ hint: error.hint }, error.message);
      } finally {
        if (link) this.#reading.delete(link);
        await link?.close();
      }
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const reads = [...this.#reading].map((link) => link.close());
    await Promise.all([this.#local.close().finally(() => this.#shipper.close()), ...reads]);
  }

  async *#entries(link: NatsLink, progress: Progress, { follow, repeats }: ReadOptions): AsyncIterable<Entry> {
    while (progress.position < progress.end && !follow?.aborted) {
      const { created, state } = await link.stream();
      if (created !== progress.created || state.last_seq < progress.position) {
        Object.assign(progress, { created, position: 0, quietUntil: 0, replaced: true });
        throw new Error('it was replaced during the read');
      }
      const page = state.last_seq > progress.position && state.messages ? await pageAfter(link, progress.position) : [];
      if (page.length === 0 && !follow) return;
      if (page.length === 0) await sleep(POLL_MS);
      for (const message of page) {
        const position = message.seq;
        if (position > progress.end) return;
        const event = await eventIn(link, message);
        progress.position = position;
        if (!event) {
          if (progress.foreign++ === 0) this.#logger.warn({ position }, 'Skipping messages that are not events.');
          continue;
        }
        const seen = progress.seen.get(event.writer) ?? [];
        progress.seen.set(event.writer, seen);
        if ((repeats || addSequence(seen, event.seq)) && position > progress.quietUntil) yield { position, event };
      }
    }
  }
}

async function begin(link: NatsLink, options: ReadOptions): Promise<Progress> {
  const { created, state } = await link.stream();
  const start = startOf(options, state.last_seq);
  return {
    created,
    // A read that goes on from a position must know what came before it, or it would give a late duplicate as new.
    position: typeof options.after === 'number' && !options.repeats ? 0 : start,
    quietUntil: start,
    end: options.follow ? Number.POSITIVE_INFINITY : state.last_seq,
    seen: new Map(),
    foreign: 0,
  };
}
