import { readFileSync } from 'node:fs';
import { CutoverError, messageOf } from './errors.ts';

/** Reads a file that a user wrote. It must be UTF-8; a byte-order mark is dropped. */
export function readTextFile(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
  } catch (cause) {
    const hint = 'Check the path, and save the file as UTF-8.';
    throw new CutoverError('invalid_file', `Cannot read ${path}: ${messageOf(cause)}`, hint, { cause });
  }
}
