import { buffer } from 'node:stream/consumers';
import { type ObjectStore, type ObjectStorePutOpts, Objm, setSha256Backend } from '@nats-io/obj';
import { nanos } from '@nats-io/transport-node';
import { findOrCreate, type NatsLink } from './nats-link.ts';

export const TRANSFER_MS = 60_000;
const CHUNK_BYTES = 128 * 1024;

// The default, which also suits browsers, takes 12 ms a megabyte.
setSha256Backend('native');

/** Creates the bucket if it is missing. Without `lifeMs`, nothing in it expires. */
export function createdStore(link: NatsLink, bucket: string, lifeMs = 0): Promise<ObjectStore> {
  const { replicas } = link.config;
  return findOrCreate(() => new Objm(link.manager.jetstream()).create(bucket, { replicas, ttl: nanos(lifeMs) }));
}

export async function existingStore(link: NatsLink, bucket: string): Promise<ObjectStore | undefined> {
  return (await link.find(`OBJ_${bucket}`)) && new Objm(link.manager.jetstream()).open(bucket);
}

export async function putObject(
  link: NatsLink,
  store: ObjectStore,
  name: string,
  data: Uint8Array,
  options?: ObjectStorePutOpts,
): Promise<void> {
  const chunk = Math.min(CHUNK_BYTES, Math.floor((link.connection.info?.max_payload ?? 0) / 2));
  await link.whileOpen(store.putBlob({ name, options: { max_chunk_size: chunk } }, data, options), TRANSFER_MS);
}

/** Nothing where the bucket or the object is missing. */
export async function getObject(
  link: NatsLink,
  bucket: string,
  name: string,
  timeoutMs = TRANSFER_MS,
): Promise<Buffer | undefined> {
  const found = await (await existingStore(link, bucket))?.get(name);
  if (!found) return undefined;
  const [data] = await link.whileOpen(Promise.all([buffer(found.data), found.error]), timeoutMs);
  return data;
}
