import { JetStreamApiCodes, JetStreamApiError, type MsgRequest, type StoredMsg } from '@nats-io/jetstream';
import pLimit from 'p-limit';
import { CutoverError, messageOf } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import { type NatsLink, unreachable } from './nats-link.ts';
import { createdStore } from './object-store.ts';

const WHAT = 'The object store of files';
const CHUNK_BYTES = 256 * 1024;
/** NATS drops a client for which 64 MB wait. */
const READS_AT_ONCE = 64;
const PURGE_STEP = 256;

/**
 * The messages of the files' object store. Each request has a time limit, so no method waits out an outage.
 * Subjects are given without the bucket's prefix. A bucket that does not exist reads as an empty one.
 */
export class ObjectBucket {
  readonly name: string;
  readonly #stream: string;
  readonly #prefix: string;
  readonly #link: KeptLink;
  readonly #logger: Logger;
  readonly #reading = pLimit(READS_AT_ONCE);
  #lastProblem: string | undefined;

  constructor(config: NatsConfig, logger: Logger) {
    this.name = `${config.stream}_FILES`;
    this.#stream = `OBJ_${this.name}`;
    this.#prefix = `$O.${this.name}.`;
    this.#link = new KeptLink(config, WHAT);
    this.#logger = logger;
  }

  /** Creates the bucket if it is missing, and gives the size that a chunk may have. */
  prepare(): Promise<number> {
    return this.#request(async (link) => {
      await createdStore(link, this.name);
      return Math.min(CHUNK_BYTES, Math.floor((link.connection.info?.max_payload ?? CHUNK_BYTES) / 2));
    });
  }

  /** Gives the message's position. With `after`, it fails unless that is the position of the subject's last. */
  append(subject: string, data: Uint8Array | string, after?: number): Promise<number> {
    const options = after === undefined ? {} : { expect: { lastSubjectSequence: after } };
    return this.#request(
      async ({ manager }) => (await manager.jetstream().publish(this.#prefix + subject, data, options)).seq,
    );
  }

  last(subject: string): Promise<StoredMsg | undefined> {
    return this.#message({ last_by_subj: this.#prefix + subject });
  }

  /** The subject's first message from a position on. */
  next(subject: string, seq: number): Promise<StoredMsg | undefined> {
    // The client's types offer this only for direct reads, which a follower that lags may answer.
    const query = { seq, next_by_subj: this.#prefix + subject };
    return this.#reading(() => this.#message(query));
  }

  /** Those that have a message. */
  async subjects(pattern: string): Promise<string[]> {
    const subjects_filter = this.#prefix + pattern;
    const info = await this.#request(({ manager }) =>
      manager.streams.info(this.#stream, { subjects_filter }).catch(missing),
    );
    return Object.keys(info?.state.subjects ?? {}).map((subject) => subject.slice(this.#prefix.length));
  }

  /** Oldest first, in steps: purging gigabytes at once would hold up the bucket, and outlast a request. */
  async purge(pattern: string): Promise<void> {
    const filter = this.#prefix + pattern;
    for (let oldest = await this.next(pattern, 0); oldest;) {
      const seq = oldest.seq + PURGE_STEP;
      await this.#request(({ manager }) => manager.streams.purge(this.#stream, { filter, seq }).catch(missing));
      oldest = await this.next(pattern, oldest.seq + 1);
    }
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  async #message(query: MsgRequest): Promise<StoredMsg | undefined> {
    const found = await this.#request(({ manager }) => manager.streams.getMessage(this.#stream, query).catch(missing));
    return found ?? undefined;
  }

  /** The cause names our servers, so it goes to the operator's log and not to the caller. */
  async #request<Result>(work: (link: NatsLink) => Promise<Result>): Promise<Result> {
    try {
      const result = await this.#link.use((link) =>
        work(link).catch((error) => {
          // A refusal, as by a full store, leaves the link sound for the other transfers on it.
          throw error instanceof JetStreamApiError ? unreachable(link.config, error, WHAT) : error;
        }),
      );
      this.#lastProblem = undefined;
      return result;
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== this.#lastProblem) this.#logger.warn({ bucket: this.name, problem }, 'Files are unavailable');
      this.#lastProblem = problem;
      const hint = "Try again shortly. The gateway's log has the cause.";
      throw new CutoverError('unavailable', 'Files are kept on NATS, which is unreachable or has refused.', hint);
    }
  }
}

function missing(error: unknown): undefined {
  if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound)) throw error;
}
