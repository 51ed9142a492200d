import { canonicalJson, isObject } from '../core/json.ts';
import type { Reason } from '../streams/events.ts';

/** It holds values from both answers, so only its digests may go into an event. */
export interface Difference {
  reason: Reason;
  path: string;
  legacy: unknown;
  candidate: unknown;
  /** In a table: the row on each side that has one, and the columns that differ. */
  place?: { legacy?: number; candidate?: number; columns: number[] };
}

/** The same thing in legacy's first answer, in its second, and in the candidate's. */
export type Three<Value> = readonly [first: Value, second: Value, candidate: Value];

export function mapThree<From, To>([first, second, candidate]: Three<From>, map: (value: From) => To): Three<To> {
  const mapped = map(first);
  return [mapped, second === first ? mapped : map(second), map(candidate)];
}

export function same(one: unknown, other: unknown): boolean {
  if (typeof one === 'string' && typeof other === 'string') return one === other;
  return one === other || (one !== undefined && other !== undefined && canonicalJson(one) === canonicalJson(other));
}

/**
 * Where legacy said the same twice and the candidate says something else.
 * The keys of an object may be data, so a path names only `namedLevels` of them.
 */
export function* stableDifferences(
  values: Three<unknown>,
  reason: Reason,
  path: string,
  namedLevels = 0,
): Iterable<Difference> {
  const [first, second, candidate] = values;
  if (same(first, candidate)) return;
  if (values.every(isObject)) {
    for (const key of new Set(values.flatMap((value) => Object.keys(value as object)))) {
      const members = mapThree(values, (value) => Object.getOwnPropertyDescriptor(value, key)?.value);
      const step = namedLevels > 0 && /^[a-z_]{1,63}$/i.test(key) ? key : '*';
      yield* stableDifferences(members, reason, path ? `${path}.${step}` : step, namedLevels - 1);
    }
  } else if (values.every(Array.isArray)) {
    yield* inLists(values as Three<unknown[]>, reason, path, namedLevels);
  } else if (same(first, second) || (kindOf(first) === kindOf(second) && kindOf(first) !== kindOf(candidate))) {
    yield { reason, path, legacy: first, candidate };
  }
}

function* inLists(lists: Three<unknown[]>, reason: Reason, path: string, namedLevels: number): Iterable<Difference> {
  const [first, second, candidate] = lists;
  if (first.length !== second.length) {
    const lost = lostFrom(mapThree(lists, (list) => list.map(canonicalJson)));
    for (const index of lost) yield { reason, path: `${path}[${index}]`, legacy: first[index], candidate: undefined };
  } else if (first.length !== candidate.length) {
    yield { reason, path: `${path}.length`, legacy: first.length, candidate: candidate.length };
  } else {
    for (const index of first.keys()) {
      yield* stableDifferences(
        mapThree(lists, (list) => list[index]),
        reason,
        `${path}[${index}]`,
        namedLevels,
      );
    }
  }
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (Array.isArray(value)) return 'array';
  if (isObject(value)) return 'object';
  return typeof value === 'object' ? 'number' : typeof value;
}

export function countsOf(texts: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}

/** The places in `texts` that are left when each of `others` has taken one equal text away. */
export function surplusOf(texts: readonly string[], others: readonly string[]): number[] {
  const left = countsOf(others);
  return [...texts.keys()].filter((index) => {
    const count = left.get(texts[index] as string) ?? 0;
    left.set(texts[index] as string, count - 1);
    return count <= 0;
  });
}

/** The places in legacy's first list of what both its lists hold and the candidate's lacks. Duplicates count. */
export function lostFrom([first, second, candidate]: Three<readonly string[]>): number[] {
  const moved = new Set(surplusOf(first, second));
  return surplusOf(first, candidate).filter((index) => !moved.has(index));
}
