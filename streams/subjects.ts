import { digestOfText } from '../core/digest.ts';

const NONE = '_';
const EMPTY = '%';
/** NATS drops a connection whose protocol line passes 4 KB, and callers choose these names. */
const MAX_LENGTH = 200;

export interface Topic {
  type: string;
  product?: string | null;
  tool?: string;
}

/** Always three tokens after the prefix, so that one pattern filters every type of event. */
export function subjectOf(prefix: string, { type, product, tool }: Topic): string {
  return `${prefix}${tokenOf(type)}.${tokenOf(product)}.${tokenOf(tool)}`;
}

function tokenOf(name: string | null | undefined): string {
  if (typeof name !== 'string') return NONE;
  if (name === NONE) return percentEncoded(name);
  const token = name.replace(/[^\p{L}\p{M}\p{N}_-]/gu, percentEncoded) || EMPTY;
  return token.length > MAX_LENGTH ? `~${digestOfText(name)}` : token;
}

function percentEncoded(character: string): string {
  return Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');
}
