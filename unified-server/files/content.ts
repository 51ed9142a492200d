import { createHash } from 'node:crypto';
import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import type { Bytes } from '../../streams/blob-storage.ts';

export type { Bytes };

/** The SHA-256 is in base64url. */
export interface Measure {
  size: number;
  sha256: string;
}

/** A file on its way, wherever its bytes are now. */
export interface Content extends Partial<Measure> {
  name: string;
  open(): Promise<Bytes>;
}

export const URI_PREFIX = 'mcp-file://cutover/';
const MAX_NAME_BYTES = 255;

/** The draft SEP-2631's `FileValue`. */
export const fileValueSchema = z.object({
  uri: z.string().regex(/^mcp-file:\/\/cutover\/[\da-f]{32}$/),
  name: z.string(),
  size: z.int().min(0),
  digest: z.object({ algorithm: z.literal('sha-256'), value: z.string() }),
});

export type FileValue = z.infer<typeof fileValueSchema>;

export function idOf(uri: string): string {
  return uri.slice(URI_PREFIX.length);
}

export function measureOf({ size, digest }: FileValue): Measure {
  return { size, sha256: digest.value };
}

/** A name that stays in its folder, on any system. */
export function fileName(name: string): string {
  if (/^(?!\.\.?$)[^/\\\p{Cc}]+$/u.test(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  throw new CutoverError(
    'invalid_arguments',
    `${JSON.stringify(name.slice(0, 200))} is not a file's name alone.`,
    'Give a name of at most 255 bytes, without a folder. `cutover connect URL --allow DIR` takes local paths.',
  );
}

export function damaged(): CutoverError {
  const message = 'The file does not have the size and SHA-256 that its sender stated.';
  return new CutoverError('invalid_file', message, 'It changed or was damaged on the way. Send it again.');
}

/** Measures the bytes that pass. Where they are not what was expected, they end in an error. */
export class Meter {
  size = 0;
  readonly #hash = createHash('sha256');
  readonly #expected: Partial<Measure>;

  constructor(expected: Partial<Measure>) {
    this.#expected = expected;
  }

  get measure(): Measure {
    return { size: this.size, sha256: this.#hash.copy().digest('base64url') };
  }

  async *pass(source: Bytes, grown?: (size: number) => void): AsyncGenerator<Uint8Array> {
    const { size, sha256 } = this.#expected;
    for await (const chunk of source) {
      this.size += chunk.length;
      if (size !== undefined && this.size > size) throw damaged();
      grown?.(this.size);
      this.#hash.update(chunk);
      yield chunk;
    }
    if ((size !== undefined && size !== this.size) || (sha256 !== undefined && sha256 !== this.measure.sha256)) {
      throw damaged();
    }
  }
}

/** The value of a `Content-Digest` header, by RFC 9530. */
export function digestHeader(sha256: string): string {
  return `sha-256=:${Buffer.from(sha256, 'base64url').toString('base64')}:`;
}

export function sha256In(header: string | undefined): string | undefined {
  if (header === undefined) return undefined;
  const written = /(?:^|,) *sha-256=:([\w+/]{43})=?:/.exec(header)?.[1];
  if (written) return Buffer.from(written, 'base64').toString('base64url');
  throw new CutoverError('invalid_arguments', 'Content-Digest has no SHA-256.', 'Write it as `sha-256=:BASE64:`.');
}
