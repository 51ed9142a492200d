import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Bytes } from './content.ts';
import { bytesOf, writeNew } from './disk.ts';
import { Scratch } from './scratch.ts';

/** Keeps bytes by id. Owners, quotas, digests and expiry are not its concern. */
export interface Storage {
  /** Keeps nothing where the bytes end in an error. */
  write(id: string, bytes: Bytes): Promise<void>;
  read(id: string): Bytes;
  remove(id: string): Promise<void>;
  /** Removes all that was written. */
  close(): Promise<void>;
}

export class DiskStorage implements Storage {
  readonly #folder: Scratch;

  constructor(parent: string) {
    this.#folder = new Scratch(parent);
  }

  async write(id: string, bytes: Bytes): Promise<void> {
    await writeNew(await this.#pathOf(id), bytes, 0o600);
  }

  read(id: string): Bytes {
    return bytesOf(async () => open(await this.#pathOf(id)));
  }

  async remove(id: string): Promise<void> {
    await rm(await this.#pathOf(id), { force: true });
  }

  close(): Promise<void> {
    return this.#folder.remove();
  }

  async #pathOf(id: string): Promise<string> {
    return join(await this.#folder.path(), id);
  }
}
