const HEADER_BYTES = 5;

/**
 * Follows the message boundaries in what Postgres sends. `pg` buffers a whole message before it shows any of it,
 * so only the header can warn of a 200 MB cell in time.
 */
export class WireMeter {
  /** How many more bytes may come. */
  allowance = Number.POSITIVE_INFINITY;
  readonly #onExceeded: (messageType: string) => void;
  #toSkip = 0;
  #partialHeader: Buffer | undefined;

  constructor(onExceeded: (messageType: string) => void) {
    this.#onExceeded = onExceeded;
  }

  readonly observe = (received: Buffer): void => {
    const chunk = this.#partialHeader ? Buffer.concat([this.#partialHeader, received]) : received;
    let offset = this.#toSkip;
    while (offset + HEADER_BYTES <= chunk.length) {
      const length = chunk.readUInt32BE(offset + 1) + 1;
      this.allowance -= length;
      if (this.allowance < 0) {
        this.allowance = Number.POSITIVE_INFINITY;
        this.#onExceeded(chunk.toString('latin1', offset, offset + 1));
      }
      offset += length;
    }
    this.#toSkip = Math.max(0, offset - chunk.length);
    this.#partialHeader = offset < chunk.length ? Buffer.from(chunk.subarray(offset)) : undefined;
  };
}
