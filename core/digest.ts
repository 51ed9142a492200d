import { hash } from 'node:crypto';
import { canonicalJson } from './json.ts';

/** The first 128 bits of SHA-256, in hexadecimal. */
export function digestOfText(text: string | Uint8Array): string {
  return hash('sha256', text).slice(0, 32);
}

export function digestOf(value: unknown): string {
  return digestOfText(canonicalJson(value));
}
