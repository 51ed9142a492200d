import type { Clock } from '../core/clock.ts';
import type { Bytes } from './blob-storage.ts';

/** Bytes that trickle in are passed on this often, in a short chunk, which shows that their writer lives. */
export const TRICKLE_MS = 60_000;

/** The same bytes, in chunks of at most `size`. */
export async function* chunksOf(bytes: Bytes, size: number, clock: Clock): Bytes {
  const chunk = Buffer.allocUnsafe(size);
  let filled = 0;
  let since = clock();
  const take = (): Uint8Array => {
    const taken = Buffer.from(chunk.subarray(0, filled));
    [filled, since] = [0, clock()];
    return taken;
  };
  for await (const piece of bytes) {
    for (let offset = 0; offset < piece.length;) {
      const part = piece.subarray(offset, offset + size - filled);
      chunk.set(part, filled);
      filled += part.length;
      offset += part.length;
      if (filled === size) yield take();
    }
    if (filled > 0 && clock() - since >= TRICKLE_MS) yield take();
  }
  if (filled > 0) yield take();
}
