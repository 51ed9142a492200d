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
    let rest = received;
    // Only a message that lies across two reads is copied.
    while (this.#heldBytes > 0 && this.#heldBytes + rest.length >= this.#neededBytes) {
      const missing = this.#neededBytes - this.#heldBytes;
      this.#split(Buffer.concat([...this.#held, rest.subarray(0, missing)]));
      rest = rest.subarray(missing);
    }
    if (this.#heldBytes === 0) this.#split(rest);
    else this.#hold(rest);
  };

  #split(chunk: Buffer): void {
    if (this.#stopped) return;
    let start = 0;
    this.#held = [];
    this.#heldBytes = 0;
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
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  #hold(piece: Buffer): void {
    this.#held.push(piece);
    this.#heldBytes += piece.length;
  }
}
