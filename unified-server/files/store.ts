import { randomBytes } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { Allowance, type Claim } from './allowance.ts';
import type { Quotas } from './config.ts';
import { type Content, type FileValue, fileName, idOf, Meter, measureOf, URI_PREFIX } from './content.ts';
import type { Storage } from './storage.ts';

const SWEEP_MS = 10_000;

export interface Kept {
  file: FileValue;
  expiresAt: number;
}

/** Callers' files, each known only to the token that brought it. */
export class FileStore {
  readonly #storage: Storage;
  readonly #quotas: Quotas;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #allowance: Allowance;
  readonly #files = new Map<string, Kept & { owner: string; claim: Claim }>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(storage: Storage, quotas: Quotas, clock: Clock, logger: Logger) {
    this.#storage = storage;
    this.#quotas = quotas;
    this.#clock = clock;
    this.#logger = logger;
    this.#allowance = new Allowance(quotas);
    this.#sweeper = setInterval(() => this.#sweep(), Math.min(SWEEP_MS, quotas.expires)).unref();
  }

  async put(owner: string, content: Content): Promise<Kept> {
    const name = fileName(content.name);
    const id = randomBytes(16).toString('hex');
    const meter = new Meter(content);
    const claim = this.#allowance.claim(owner);
    try {
      claim.grow(content.size ?? 0);
      await this.#storage.write(id, meter.pass(await content.open(), claim.grow));
    } catch (error) {
      claim.release();
      throw error;
    }
    const { size, sha256 } = meter.measure;
    const file: FileValue = { uri: URI_PREFIX + id, name, size, digest: { algorithm: 'sha-256', value: sha256 } };
    const expiresAt = this.#clock() + this.#quotas.expires;
    this.#files.set(file.uri, { file, expiresAt, owner, claim });
    return { file, expiresAt };
  }

  /** Another's file reads as one that never was. */
  get(owner: string, uri: string): Required<Content> {
    const kept = this.#files.get(uri);
    if (kept?.owner !== owner || kept.expiresAt <= this.#clock()) {
      throw new CutoverError('not_found', 'File not found.', 'It may have expired. Upload it again, with this token.');
    }
    return { name: kept.file.name, ...measureOf(kept.file), open: async () => this.#storage.read(idOf(uri)) };
  }

  /** Does nothing where the owner has no such file, and never rejects. */
  async remove(owner: string, uri: string): Promise<void> {
    const kept = this.#files.get(uri);
    if (kept?.owner !== owner) return;
    this.#files.delete(uri);
    await this.#storage.remove(idOf(uri)).catch((err) => this.#logger.error({ err }, 'A file cannot be removed'));
    kept.claim.release();
  }

  close(): Promise<void> {
    clearInterval(this.#sweeper);
    this.#files.clear();
    return this.#storage.close();
  }

  #sweep(): void {
    const now = this.#clock();
    for (const [uri, { owner, expiresAt }] of this.#files) if (expiresAt <= now) void this.remove(owner, uri);
  }
}
