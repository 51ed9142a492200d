import { digestOfText } from '../../core/digest.ts';

/** What the strictest clients take. */
export const MAX_NAME_LENGTH = 64;
const DIGEST_LENGTH = 8;
const HEAD_LENGTH = 20;

export interface Filter {
  include?: readonly string[];
  exclude: readonly string[];
}

/** A name that fits. It depends on nothing else, so it is the same after a restart. The end says most, so most of it stays. */
export function shortened(name: string): string {
  if (name.length <= MAX_NAME_LENGTH) return name;
  const head = `${name.slice(0, HEAD_LENGTH)}_${digestOfText(name).slice(0, DIGEST_LENGTH)}_`;
  return head + name.slice(head.length - MAX_NAME_LENGTH);
}

/** Whether something that goes by any of these names gets through. */
export function passes({ include, exclude }: Filter, ...names: string[]): boolean {
  const listed = (pattern: string): boolean => names.some((name) => matches(pattern, name));
  return (include?.some(listed) ?? true) && !exclude.some(listed);
}

/** `*` stands for any text. Each part is looked for once, so no name can make it slow. */
function matches(pattern: string, name: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return name === first;
  let end = name.startsWith(first) ? first.length : -1;
  for (const part of parts) {
    const start = end < 0 ? -1 : name.indexOf(part, end);
    end = start < 0 ? -1 : start + part.length;
  }
  return end >= 0 && name.length - last.length >= end && name.endsWith(last);
}
