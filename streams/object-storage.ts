import { z } from 'zod';
import type { Clock } from '../core/clock.ts';
import { digestOfText } from '../core/digest.ts';
import { CutoverError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { chunksOf } from './blob-chunks.ts';
import type { BlobFacts, BlobKey, BlobStorage, Bytes, FoundBlob } from './blob-storage.ts';
import type { NatsConfig } from './nats-config.ts';
import { ObjectBucket } from './object-bucket.ts';
import { parseObject } from './stream-pages.ts';

/** A living upload is silent for six minutes at most: `TRICKLE_MS`, and the five after which a stall ends it. */
export const ABANDONED_MS = 10 * 60_000;
const DIGEST_PREFIX = 'SHA-256=';

/** What we read of an object's description. */
const infoSchema = z.object({
  size: z.int(),
  chunks: z.int(),
  digest: z.string().startsWith(DIGEST_PREFIX),
  metadata: z.object({ name: z.string(), expiresAt: z.coerce.number(), start: z.coerce.number() }),
});

/**
 * Blobs in a NATS object store, which every replica shares. The object `OWNER.ID` is written in this order:
 *
 *     C.OWNER.ID.data             its chunks
 *     C.OWNER.ID.SIZE-EXPIRY      an empty label, so that one listing of subjects serves a quota or a sweep
 *     M.<the name in base64url>   its description, from which on it can be found
 *
 * Any NATS client can read such an object, but the client's own transfers do not serve here: `get` queues a whole object
 * for a slow reader and never ends on a closed connection, and `put` leaves chunks that nothing ties to an owner.
 */
export class ObjectStorage implements BlobStorage {
  readonly #bucket: ObjectBucket;
  readonly #clock: Clock;

  constructor(config: NatsConfig, clock: Clock, logger: Logger) {
    this.#bucket = new ObjectBucket(config, logger);
    this.#clock = clock;
  }

  async write(key: BlobKey, bytes: Bytes, describe: () => BlobFacts): Promise<BlobFacts> {
    const object = objectOf(key);
    const nuid = `${object}.data`;
    const chunkSize = await this.#bucket.prepare();
    try {
      let [chunks, start, last] = [0, 0, 0];
      for await (const chunk of chunksOf(bytes, chunkSize, this.#clock)) {
        last = await this.#bucket.append(`C.${nuid}`, chunk, last);
        if (chunks++ === 0) start = last;
      }
      const facts = describe();
      const { name, size, sha256, expiresAt } = facts;
      const info = {
        bucket: this.#bucket.name,
        name: object,
        nuid,
        size,
        chunks,
        digest: DIGEST_PREFIX + padded(sha256),
        mtime: new Date(this.#clock()).toISOString(),
        options: { max_chunk_size: chunkSize },
        metadata: { name, expiresAt: String(expiresAt), start: String(start) },
      };
      await this.#bucket.append(`C.${object}.${size}-${Math.ceil(expiresAt)}`, '');
      await this.#bucket.append(infoSubject(object), JSON.stringify(info));
      return facts;
    } catch (error) {
      // What cannot be removed now is swept.
      await this.#remove(object).catch(() => {});
      throw error;
    }
  }

  async find(key: BlobKey): Promise<FoundBlob | undefined> {
    const object = objectOf(key);
    const message = await this.#bucket.last(infoSubject(object));
    const info = message && infoSchema.safeParse(parseObject(message.string())).data;
    if (!info) return undefined;
    const { name, expiresAt, start } = info.metadata;
    const sha256 = info.digest.slice(DIGEST_PREFIX.length).replaceAll('=', '');
    return { name, size: info.size, sha256, expiresAt, read: () => this.#read(object, start, info.chunks) };
  }

  async sizes(owner: string): Promise<Map<string, number>> {
    const listed = await this.#list(`${digestOfText(owner)}.>`);
    return new Map(listed.flatMap(({ id, label }) => (label ? [[id, label.size]] : [])));
  }

  remove(key: BlobKey): Promise<void> {
    return this.#remove(objectOf(key));
  }

  async sweep(now: number): Promise<void> {
    for (const { object, label } of await this.#list('>')) {
      if (label ? label.expiresAt <= now : await this.#isAbandoned(object, now)) await this.#remove(object);
    }
  }

  close(): Promise<void> {
    return this.#bucket.close();
  }

  /** Each chunk is asked for when it is wanted, so NATS holds nothing for a reader that pauses or leaves. */
  async *#read(object: string, start: number, chunks: number): Bytes {
    for (let [read, position] = [0, start]; read < chunks; read++) {
      const chunk = await this.#bucket.next(`C.${object}.data`, position);
      if (!chunk) throw new CutoverError('not_found', 'The file was removed while it was read.', 'Upload it again.');
      position = chunk.seq + 1;
      yield chunk.data;
    }
  }

  /** Unlike the client's `delete`, it leaves no marker. The label goes last, so a sweep ends what is cut short. */
  async #remove(object: string): Promise<void> {
    await this.#bucket.purge(infoSubject(object));
    await this.#bucket.purge(`C.${object}.*`);
  }

  async #isAbandoned(object: string, now: number): Promise<boolean> {
    const latest = await this.#bucket.last(`C.${object}.data`);
    return latest !== undefined && now - latest.time.getTime() >= ABANDONED_MS;
  }

  /** Those without a label are not whole. */
  async #list(pattern: string): Promise<Listed[]> {
    const listed = new Map<string, Listed>();
    for (const subject of await this.#bucket.subjects(`C.${pattern}`)) {
      const [, object, id, size, expiresAt] = /^C\.(\w+\.(\w+))\.(?:data|(\d+)-(\d+))$/.exec(subject) ?? [];
      if (!object || !id) continue;
      const label = size ? { size: Number(size), expiresAt: Number(expiresAt) } : listed.get(object)?.label;
      listed.set(object, { object, id, label });
    }
    return [...listed.values()];
  }
}

interface Listed {
  object: string;
  id: string;
  label?: Pick<BlobFacts, 'size' | 'expiresAt'>;
}

function objectOf({ owner, id }: BlobKey): string {
  return `${digestOfText(owner)}.${id}`;
}

function infoSubject(object: string): string {
  return `M.${padded(Buffer.from(object).toString('base64url'))}`;
}

function padded(base64: string): string {
  return base64.padEnd(Math.ceil(base64.length / 4) * 4, '=');
}
