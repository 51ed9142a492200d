import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, createReadStream, openSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const MAX_LINE_LENGTH = 64 * 1024 * 1024;
const WRITE_LENGTH = 64 * 1024;

/** The lines of UTF-8 text, without a byte-order mark. `readline` would also split at U+2028, which JSON strings may hold. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let rest = '';
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    if (rest.length > MAX_LINE_LENGTH) throw new Error(`a line is longer than ${MAX_LINE_LENGTH} characters`);
    yield* lines;
  }
  rest += decoder.decode();
  if (rest) yield rest;
}

/** A list that is kept on disk. Its file has no name, so nobody else reads it and it goes with the process. */
export class Spool {
  #file: number | undefined;
  #unwritten = '';
  length = 0;

  constructor() {
    const path = join(tmpdir(), `cutover-${randomUUID()}`);
    this.#file = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
  }

  add(value: unknown): void {
    this.#unwritten += `${JSON.stringify(value)}\n`;
    if (this.#unwritten.length >= WRITE_LENGTH) this.#write();
    this.length++;
  }

  /** Each value as JSON text. It can be read once. */
  async *drain(): AsyncIterable<string> {
    this.#write();
    const fd = this.#file;
    this.#file = undefined;
    yield* linesOf(createReadStream('', { fd, start: 0 }));
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #write(): void {
    appendFileSync(this.#file as number, this.#unwritten);
    this.#unwritten = '';
  }
}
