import { randomBytes } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import type { BlobFacts, BlobKey, BlobStorage, FoundBlob } from '../../streams/blob-storage.ts';
import { Allowance, type Usage, usageOf } from './allowance.ts';
import type { Quotas } from './config.ts';
import { type Content, type FileValue, fileName, fileValueSchema, idOf, Meter, URI_PREFIX } from './content.ts';

const SWEEP_MS = 10_000;

export interface Kept {
  file: FileValue;
  expiresAt: number;
}

/** Callers' files, each known only to the token that brought it. Other replicas may share the storage. */
export class FileStore {
  readonly #storage: BlobStorage | Promise<BlobStorage>;
  readonly #quotas: Quotas;
  readonly #clock: Clock;
  readonly #allowance: Allowance;
  /** The owner of each id that is being written here. Its claim counts it, so the storage's list must not. */
  readonly #arriving = new Map<string, string>();
  readonly #sweeper: NodeJS.Timeout;
  #sweeping = false;

  constructor(storage: BlobStorage | Promise<BlobStorage>, quotas: Quotas, clock: Clock) {
    this.#storage = storage;
    this.#quotas = quotas;
    this.#clock = clock;
    this.#allowance = new Allowance(quotas);
    this.#sweeper = setInterval(() => this.#sweep(), Math.min(SWEEP_MS, quotas.expires)).unref();
  }

  async put(owner: string, content: Content): Promise<Kept> {
    const name = fileName(content.name);
    const key = { owner, id: randomBytes(16).toString('hex') };
    const storage = await this.#storage;
    const claim = this.#allowance.claim(owner, this.#settled(await storage.sizes(owner)));
    this.#arriving.set(key.id, owner);
    let sizes: Map<string, number> | undefined;
    try {
      claim.grow(content.size ?? 0);
      const meter = new Meter(content);
      const describe = (): BlobFacts => ({ name, ...meter.measure, expiresAt: this.#clock() + this.#quotas.expires });
      const bytes = meter.pass(await content.open(), claim.grow);
      const { size, sha256, expiresAt } = await storage.write(key, bytes, describe);
      sizes = await this.#confirm(key);
      const file: FileValue = { uri: URI_PREFIX + key.id, name, size, digest: { algorithm: 'sha-256', value: sha256 } };
      return { file, expiresAt };
    } finally {
      this.#arriving.delete(key.id);
      claim.release();
      if (sizes) this.#allowance.restate(owner, this.#settled(sizes));
    }
  }

  async get(owner: string, uri: string): Promise<Required<Content>> {
    const { name, size, sha256, read } = await this.#find(owner, uri);
    return { name, size, sha256, open: async () => read() };
  }

  async remove(owner: string, uri: string): Promise<void> {
    await this.#find(owner, uri);
    const storage = await this.#storage;
    await storage.remove({ owner, id: idOf(uri) });
    await this.#recount(owner);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await (await this.#storage).close();
  }

  /** Another's file reads as one that never was. */
  async #find(owner: string, uri: string): Promise<FoundBlob> {
    const isOurs = fileValueSchema.shape.uri.safeParse(uri).success;
    const found = isOurs && (await (await this.#storage).find({ owner, id: idOf(uri) }));
    if (found && found.expiresAt > this.#clock()) return found;
    throw new CutoverError('not_found', 'File not found.', 'It may have expired. Upload it again, with this token.');
  }

  /** Another replica may have given away the same room. Of two that did, the later to count sees both files. */
  async #confirm(key: BlobKey): Promise<Map<string, number>> {
    const storage = await this.#storage;
    try {
      const sizes = await storage.sizes(key.owner);
      this.#allowance.check(usageOf([...sizes.values()]));
      return sizes;
    } catch (error) {
      // What cannot be removed now expires.
      await storage.remove(key).catch(() => {});
      throw error;
    }
  }

  /** Gives room that was freed to the uploads under way. Never rejects: each counts again at its end. */
  async #recount(owner: string): Promise<void> {
    if (![...this.#arriving.values()].includes(owner)) return;
    const sizes = await (await this.#storage).sizes(owner).catch(() => undefined);
    if (sizes) this.#allowance.restate(owner, this.#settled(sizes));
  }

  #settled(sizes: Map<string, number>): Usage {
    return usageOf([...sizes].flatMap(([id, size]) => (this.#arriving.has(id) ? [] : [size])));
  }

  async #sweep(): Promise<void> {
    if (this.#sweeping) return;
    this.#sweeping = true;
    // The storage logs its own failures, and the next sweep tries again.
    await (await this.#storage).sweep(this.#clock()).catch(() => {});
    for (const owner of new Set(this.#arriving.values())) await this.#recount(owner);
    this.#sweeping = false;
  }
}
