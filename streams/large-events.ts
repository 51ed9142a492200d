import { CutoverError } from '../core/errors.ts';
import type { LogEvent } from './events.ts';
import type { NatsLink } from './nats-link.ts';
import { createdStore, existingStore, getObject, putObject, TRANSFER_MS } from './object-store.ts';

/** An object is stored at most this long before the message that points to it. */
const LEAD_MS = 3_600_000;

/** Stands in the stream for an event that is too large for one message. */
export type Pointer = Pick<LogEvent, 'v' | 'id' | 'at' | 'writer' | 'seq' | 'type'> & {
  object: { bucket: string; name: string };
};

export async function putLargeEvent(link: NatsLink, event: LogEvent, json: string): Promise<Pointer> {
  const { v, id, at, writer, seq, type } = event;
  const bucket = bucketOf(link);
  const store = await createdStore(link, bucket);
  const known = await store.info(id);
  if (known && !known.deleted) {
    // Putting it again would remove the chunks from under a reader. This renews its time, which retention goes by.
    await store.update(id, { name: id });
  } else {
    await putObject(link, store, id, Buffer.from(json));
  }
  return { v, id, at, writer, seq, type, object: { bucket, name: id } };
}

export async function getLargeEvent(link: NatsLink, { bucket, name }: Pointer['object']): Promise<string> {
  const found = await getObject(link, bucket, name);
  if (!found) {
    const message = `The event ${name} is missing from the NATS object store ${bucket}.`;
    throw new CutoverError(
      'unavailable',
      message,
      'Restore it, or delete the stream so that every machine ships again.',
    );
  }
  return found.toString();
}

export async function largeEventBytes(link: NatsLink): Promise<number> {
  return (await link.find(`OBJ_${bucketOf(link)}`))?.state.bytes ?? 0;
}

/** Removes those that only messages from before this time can point to. */
export async function removeLargeEvents(link: NatsLink, before: number): Promise<void> {
  const store = await existingStore(link, bucketOf(link));
  if (!store) return;
  for (const { name, mtime } of await link.whileOpen(store.list(), TRANSFER_MS))
    if (Date.parse(mtime) < before - LEAD_MS) await store.delete(name);
}

function bucketOf(link: NatsLink): string {
  return `${link.config.stream}_LARGE`;
}
