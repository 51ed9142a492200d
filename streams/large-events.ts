import { Objm } from '@nats-io/obj';
import { CutoverError } from '../core/errors.ts';
import type { LogEvent } from './events.ts';
import type { NatsLink } from './nats-link.ts';

const TRANSFER_MS = 60_000;

/** Stands in the stream for an event that is too large for one message. */
export type Pointer = Pick<LogEvent, 'v' | 'id' | 'at' | 'writer' | 'seq' | 'type'> & {
  object: { bucket: string; name: string };
};

export async function putLargeEvent(link: NatsLink, event: LogEvent, json: string): Promise<Pointer> {
  const { v, id, at, writer, seq, type } = event;
  const bucket = `${link.config.stream}_LARGE`;
  const store = await new Objm(link.manager.jetstream()).create(bucket);
  // Putting it again would remove the chunks from under a reader.
  const known = await store.info(id);
  if (!known || known.deleted) {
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
