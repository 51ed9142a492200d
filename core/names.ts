import { z } from 'zod';

/** The name of a product, instance, server or endpoint. These appear in URLs and in grants such as `shop/prod`. */
export const plainName = z
  .string()
  .max(100)
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*$/u,
    'must start with a letter or digit, and hold only those, "_", "." and "-"',
  );

/** A map from names to entries. A `Map`, so that a caller's `constructor` or `__proto__` finds nothing. */
export function byName<Entry extends z.ZodType>(entry: Entry) {
  return z.record(plainName, entry).transform((entries) => new Map(Object.entries(entries)));
}

/** Orders text by code unit, which is the same on every machine. */
export function byText(one: string, other: string): number {
  return one < other ? -1 : Number(one > other);
}
