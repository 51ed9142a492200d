import { type KV, Kvm } from '@nats-io/kv';
import { z } from 'zod';
import { digestOfText } from '../core/digest.ts';
import { CutoverError } from '../core/errors.ts';
import type { NatsConfig } from './nats-config.ts';
import { findOrCreate, isOvertaken, type NatsLink } from './nats-link.ts';
import { isLater, type StateRecord } from './state-file.ts';
import { pageAfter, parseObject } from './stream-pages.ts';

const RECORD_VERSION = 1;
/** Headers count toward the size of a message. */
const HEADER_BYTES = 128;

const recordSchema = z.object({
  collection: z.string(),
  key: z.string(),
  json: z.string(),
  expiresAt: z.number().nullable(),
  stamp: z.number(),
});

/** The state's key-value bucket, as far as one link has read it. */
export class StateBucket {
  readonly link: NatsLink;
  readonly #name: string;
  readonly #kv: KV;
  /** By key in the bucket. A key whose value is no record has only its revision. */
  readonly #known = new Map<string, { revision: number; record?: StateRecord }>();
  #created: string | undefined;
  #position = 0;

  private constructor(link: NatsLink, name: string, kv: KV) {
    this.link = link;
    this.#name = name;
    this.#kv = kv;
  }

  static async open(link: NatsLink): Promise<StateBucket> {
    const { replicas } = link.config;
    const name = bucketOf(link.config);
    return new StateBucket(
      link,
      name,
      await findOrCreate(() => new Kvm(link.manager.jetstream()).create(name, { replicas })),
    );
  }

  /**
   * The records that are new since the last call. It asks, rather than watches: a watch takes ten seconds to notice
   * that the node which fed it is gone.
   */
  async news(): Promise<StateRecord[]> {
    const stream = `KV_${this.#name}`;
    const { created, state } = await this.link.manager.streams.info(stream);
    this.#created ??= created;
    if (created !== this.#created || state.last_seq < this.#position) throw new Error('its state was replaced');
    const records: StateRecord[] = [];
    while (this.#position < state.last_seq) {
      const page = await pageAfter(this.link, this.#position, stream);
      this.#position = page.at(-1)?.seq ?? state.last_seq;
      for (const message of page) {
        const record = recordIn(message.string());
        this.#known.set(message.subject.slice(`$KV.${this.#name}.`.length), { revision: message.seq, record });
        if (record) records.push(record);
      }
    }
    return records;
  }

  lacks(record: StateRecord): boolean {
    return isLater(record, this.#known.get(keyOf(record))?.record);
  }

  fits(record: StateRecord): boolean {
    return Buffer.byteLength(textOf(record)) + HEADER_BYTES <= (this.link.connection.info?.max_payload ?? Infinity);
  }

  /** False if another machine has written that key since the last `news`. */
  async put(record: StateRecord): Promise<boolean> {
    const key = keyOf(record);
    try {
      const revision = await this.#kv.put(key, textOf(record), { previousSeq: this.#known.get(key)?.revision ?? 0 });
      this.#known.set(key, { revision, record });
      return true;
    } catch (error) {
      if (!isOvertaken(error)) throw error;
      // Or it has removed the key, which no news would tell.
      this.#known.delete(key);
      return false;
    }
  }

  async removeExpired(now: number): Promise<void> {
    for (const [key, { revision, record }] of this.#known) {
      if ((record?.expiresAt ?? now) >= now) continue;
      await this.link.manager.streams.purge(`KV_${this.#name}`, {
        filter: `$KV.${this.#name}.${key}`,
        seq: revision + 1,
      });
      this.#known.delete(key);
    }
  }
}

export function bucketOf({ stream }: NatsConfig): string {
  return `${stream}_STATE`;
}

function textOf({ collection, key, json, expiresAt, stamp }: StateRecord): string {
  return JSON.stringify({ v: RECORD_VERSION, collection, key, json, expiresAt, stamp });
}

/** A key in the bucket may hold few characters, and ours hold users' names. */
function keyOf({ collection, key }: StateRecord): string {
  return `${collection}.${digestOfText(key)}`;
}

function recordIn(text: string): StateRecord | undefined {
  const value = parseObject(text);
  if (typeof value?.v === 'number' && value.v > RECORD_VERSION)
    throw new CutoverError('invalid_file', `The state on NATS has version ${value.v}.`, 'Upgrade Cutover.');
  return recordSchema.safeParse(value).data;
}
