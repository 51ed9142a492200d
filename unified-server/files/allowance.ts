import bytes from 'bytes';
import { CutoverError } from '../../core/errors.ts';
import type { Quotas } from './config.ts';

/** Room for one file. */
export interface Claim {
  /** Throws where a file of this size would pass a quota. */
  grow(size: number): void;
  release(): void;
}

export interface Usage {
  files: number;
  size: number;
}

export function usageOf(sizes: number[]): Usage {
  return { files: sizes.length, size: sizes.reduce((sum, size) => sum + size, 0) };
}

/** What each caller holds. Room is claimed before bytes are written, so uploads at once cannot pass a quota together. */
export class Allowance {
  readonly #quotas: Quotas;
  /** For each caller with a claim: its claims together, and what it has stored besides. */
  readonly #held = new Map<string, Usage & { stored: Usage }>();

  constructor(quotas: Quotas) {
    this.#quotas = quotas;
  }

  claim(owner: string, stored = usageOf([])): Claim {
    const { maxFileSize } = this.#quotas;
    const held = this.#held.get(owner) ?? { files: 0, size: 0, stored };
    held.stored = stored;
    this.check({ files: stored.files + held.files + 1 });
    this.#held.set(owner, held);
    held.files++;
    let claimed = 0;
    return {
      grow: (size) => {
        if (size <= claimed) return;
        if (size > maxFileSize) {
          const hint = "Send a smaller one, or raise the gateway's `files.maxFileSize`.";
          throw new CutoverError('too_large', `A file may have at most ${bytes(maxFileSize)}.`, hint);
        }
        this.check({ size: held.stored.size + held.size + size - claimed });
        held.size += size - claimed;
        claimed = size;
      },
      release: () => {
        held.size -= claimed;
        if (--held.files === 0) this.#held.delete(owner);
      },
    };
  }

  /** Tells a caller's open claims what it now has stored besides them. */
  restate(owner: string, stored: Usage): void {
    const held = this.#held.get(owner);
    if (held) held.stored = stored;
  }

  /** Throws where one caller may not hold this much. */
  check({ files = 0, size = 0 }: Partial<Usage>): void {
    const { maxSize, maxFiles } = this.#quotas;
    if (files > maxFiles) throw overQuota(`${maxFiles} files`, 'maxFiles');
    if (size > maxSize) throw overQuota(`${bytes(maxSize)} of files`, 'maxSize');
  }
}

function overQuota(limit: string, key: keyof Quotas): CutoverError {
  const hint = `Delete some or let them expire, or raise the gateway's \`files.${key}\`.`;
  return new CutoverError('over_quota', `A caller may hold at most ${limit}.`, hint);
}
