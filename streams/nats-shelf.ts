import { KeptLink } from './kept-link.ts';
import type { NatsConfig } from './nats-config.ts';
import { isOvertaken } from './nats-link.ts';
import { createdStore, getObject, putObject } from './object-store.ts';
import type { Shelf } from './shelf.ts';

/** An object that is replaced while it is read never arrives. */
const READ_MS = 10_000;
/** Nothing else removes the chunks of a put that was cut off, or the checkpoint of a shim that is gone. */
const LIFE_MS = 30 * 86_400_000;

export class NatsShelf implements Shelf {
  readonly #bucket: string;
  readonly #link: KeptLink;

  constructor(config: NatsConfig) {
    this.#bucket = `${config.stream}_CHECKPOINTS`;
    this.#link = new KeptLink(config, `The object store ${this.#bucket}`);
  }

  get(name: string): Promise<Uint8Array | undefined> {
    return this.#link.use((link) => getObject(link, this.#bucket, name, READ_MS));
  }

  put(name: string, data: Uint8Array): Promise<void> {
    return this.#link.use(async (link) => {
      const store = await createdStore(link, this.#bucket, LIFE_MS);
      // Without the revision, the chunks of the first of two puts that overlap would stay for ever.
      const previousRevision = (await store.info(name))?.revision ?? 0;
      await putObject(link, store, name, data, { previousRevision }).catch((error) => {
        if (!isOvertaken(error)) throw error;
      });
    });
  }

  close(): Promise<void> {
    return this.#link.close();
  }
}
