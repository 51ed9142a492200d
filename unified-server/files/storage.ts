import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from '../../core/logger.ts';
import type { BlobFacts, BlobKey, BlobStorage, Bytes, FoundBlob } from '../../streams/blob-storage.ts';
import { bytesOf, writeNew } from './disk.ts';
import { Scratch } from './scratch.ts';

/** Blobs that end with this process: their bytes are in a private folder, and the rest is in memory. */
export class DiskStorage implements BlobStorage {
  readonly #folder: Scratch;
  readonly #logger: Logger;
  /** By owner and id. */
  readonly #blobs = new Map<string, Map<string, BlobFacts>>();

  constructor(parent: string, logger: Logger) {
    this.#folder = new Scratch(parent);
    this.#logger = logger;
  }

  async write({ owner, id }: BlobKey, bytes: Bytes, describe: () => BlobFacts): Promise<BlobFacts> {
    await writeNew(await this.#pathOf(id), bytes, 0o600);
    const facts = describe();
    this.#blobs.set(owner, (this.#blobs.get(owner) ?? new Map()).set(id, facts));
    return facts;
  }

  async find({ owner, id }: BlobKey): Promise<FoundBlob | undefined> {
    const facts = this.#blobs.get(owner)?.get(id);
    return facts && { ...facts, read: () => bytesOf(async () => open(await this.#pathOf(id))) };
  }

  async sizes(owner: string): Promise<Map<string, number>> {
    return new Map([...(this.#blobs.get(owner) ?? [])].map(([id, { size }]) => [id, size]));
  }

  async remove({ owner, id }: BlobKey): Promise<void> {
    const owned = this.#blobs.get(owner);
    if (!owned?.delete(id)) return;
    if (owned.size === 0) this.#blobs.delete(owner);
    await this.#pathOf(id)
      .then((path) => rm(path, { force: true }))
      .catch((err) => this.#logger.error({ err }, 'A file cannot be removed'));
  }

  async sweep(now: number): Promise<void> {
    for (const [owner, owned] of this.#blobs) {
      for (const [id, { expiresAt }] of owned) if (expiresAt <= now) await this.remove({ owner, id });
    }
  }

  close(): Promise<void> {
    this.#blobs.clear();
    return this.#folder.remove();
  }

  async #pathOf(id: string): Promise<string> {
    return join(await this.#folder.path(), id);
  }
}
