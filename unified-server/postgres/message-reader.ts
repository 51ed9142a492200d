const HEADER_BYTES = 5;

export interface MessageHandler {
  /** The whole of one message lies in this stretch, from its type byte on. */
  onMessage(chunk: Buffer, start: number, end: number): void;
  /** The next message would pass the allowance. Nothing more is read. */
  onExceeded(type: number): void;
}

/**
 * Splits what Postgres sends into messages. `pg` would buffer a 200 MB cell before it showed any of it, and make
 * a string of every cell. Here the header alone tells that a message is too large, and rows stay bytes.
 */
export class MessageReader {
  /** How many more bytes may come. */
  allowance = Number.POSITIVE_INFINITY;
  readonly #handler: MessageHandler;
  #held: Buffer[] = [];
  #heldBytes = 0;
  #neededBytes = HEADER_BYTES;
  #stopped = false;

  constructor(handler: MessageHandler) {
    this.#handler = handler;
  }

  readonly read = (received: Buffer): void => {
    if (this.#stopped) return;
    this.#held.push(received);
    this.#heldBytes += received.length;
    if (this.#heldBytes < this.#neededBytes) return;

    const chunk = this.#held.length === 1 ? received : Buffer.concat(this.#held);
    let start = 0;
    this.#neededBytes = HEADER_BYTES;
    while (start + HEADER_BYTES <= chunk.length) {
      const length = chunk.readUInt32BE(start + 1) + 1;
      if (length > this.allowance) {
        this.#stopped = true;
        this.#handler.onExceeded(chunk[start] as number);
        return;
      }
      if (start + length > chunk.length) {
        this.#neededBytes = length;
        break;
      }
      this.allowance -= length;
      this.#handler.onMessage(chunk, start, start + length);
      start += length;
    }
    this.#held = start < chunk.length ? [chunk.subarray(start)] : [];
    this.#heldBytes = chunk.length - start;
  };
}
