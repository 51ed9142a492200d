import { Objm } from '@nats-io/obj';
import { CutoverError } from '../core/errors.ts';
import type { LogEvent } from './events.ts';
import { findOrCreate, type NatsLink } from './nats-link.ts';

const TRANSFER_MS = 60_000;
/** An object is stored at most this long before the message that points to it. */
const LEAD_MS = 3_600_000;

/** Stands in the stream for an event that is too large for one message. */
export type Pointer = Pick<LogEvent, 'v' | 'id' | 'at' | 'writer' | 'seq' | 'type'> & {
  object: { bucket: string; name: string };
};

export async function putLargeEvent(link: NatsLink, event: LogEvent, json: string): Promise<Pointer> {
  const { v, id, at, writer, seq, type } = event;
  const bucket = bucketOf(link);
  const store = await findOrCreate(() =>
    new Objm(link.manager.jetstream()).create(bucket, { replicas: link.config.replicas }),
  );
  const known = await store.info(id);
  if (known && !known.deleted) {
    // Putting it again would remove the chunks from under a reader. This renews its time, which retention goes by.
    await store.update(id, { name: id });
  } else {
    const chunk = Math.min(128 * 1024, Math.floor((link.connection.info?.max_payload ?? 0) / 2));
    const put = store.putBlob({ name: id, options: { max_chunk_size: chunk } }, Buffer.from(json));
    await link.whileOpen(put, TRANSFER_MS);
  }
  return { v, id, at, writer, seq, type, object: { bucket, name: id } };
}

export async function getLargeEvent(link: NatsLink, { bucket, name }: Pointer['object']): Promise<string> {
  const store = await new Objm(link.manager.jetstream()).open(bucket);
  const found = await store.get(name);
  if (!found) {
    const message = `The event ${name} is missing from the NATS object store ${bucket}.`;
    throw new CutoverError(
      'unavailable',
      message,
      'Restore it, or delete the stream so that every machine ships again.',
    );
  }
  const [json] = await link.whileOpen(Promise.all([new Response(found.data).text(), found.error]), TRANSFER_MS);
  return json;
}

export async function largeEventBytes(link: NatsLink): Promise<number> {
  return (await link.find(`OBJ_${bucketOf(link)}`))?.state.bytes ?? 0;
}

/** Removes those that only messages from before this time can point to. */
export async function removeLargeEvents(link: NatsLink, before: number): Promise<void> {
  const stream = `OBJ_${bucketOf(link)}`;
  if (!(await link.find(stream))) return;
  const store = await new Objm(link.manager.jetstream()).open(bucketOf(link));
  for (const { name, mtime } of await link.whileOpen(store.list(), TRANSFER_MS))
    if (Date.parse(mtime) < before - LEAD_MS) await store.delete(name);
}

function bucketOf(link: NatsLink): string {
  return `${link.config.stream}_LARGE`;
}
