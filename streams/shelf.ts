import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/**
 * Where readers of a log leave what they have added up, for the next reader on any machine that has that log.
 * It is only a cache. Of two that put under one name together, one stays, whole.
 */
export interface Shelf {
  get(name: string): Promise<Uint8Array | undefined>;
  put(name: string, data: Uint8Array): Promise<void>;
}

export function shelfIn(folder: string): Shelf {
  return {
    get: (name) =>
      readFile(join(folder, name)).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error))),
    async put(name, data) {
      const draft = join(folder, `${name}.${randomUUID()}`);
      await mkdir(folder, { recursive: true });
      try {
        await writeFile(draft, data, { flush: true });
        await rename(draft, join(folder, name));
      } finally {
        // On a disk that is nearly full, drafts would take the room that the log needs.
        await rm(draft, { force: true });
      }
    },
  };
}
