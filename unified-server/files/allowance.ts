import bytes from 'bytes';
import { CutoverError } from '../../core/errors.ts';
import type { Quotas } from './config.ts';

/** Room for one file. */
export interface Claim {
  /** Throws where a file of this size would pass a quota. */
  grow(size: number): void;
  release(): void;
}

/** What each caller holds. Room is claimed before bytes are written, so uploads at once cannot pass a quota together. */
export class Allowance {
  readonly #quotas: Quotas;
  readonly #held = new Map<string, { files: number; size: number }>();

  constructor(quotas: Quotas) {
    this.#quotas = quotas;
  }

  claim(owner: string): Claim {
    const { maxFileSize, maxSize, maxFiles } = this.#quotas;
    const held = this.#held.get(owner) ?? { files: 0, size: 0 };
    if (held.files >= maxFiles) throw overQuota(`${maxFiles} files`, 'maxFiles');
    this.#held.set(owner, held);
    held.files++;
    let claimed = 0;
    return {
      grow(size) {
        if (size <= claimed) return;
        if (size > maxFileSize) {
          const hint = "Send a smaller one, or raise the gateway's `files.maxFileSize`.";
          throw new CutoverError('too_large', `A file may have at most ${bytes(maxFileSize)}.`, hint);
        }
        if (held.size + size - claimed > maxSize) throw overQuota(`${bytes(maxSize)} of files`, 'maxSize');
        held.size += size - claimed;
        claimed = size;
      },
      release: () => {
        held.size -= claimed;
        if (--held.files === 0) this.#held.delete(owner);
      },
    };
  }
}

function overQuota(limit: string, key: keyof Quotas): CutoverError {
  const hint = `Delete some or let them expire, or raise the gateway's \`files.${key}\`.`;
  return new CutoverError('over_quota', `A caller may hold at most ${limit}.`, hint);
}
