import { hash } from 'node:crypto';
import type { BodyOf } from '../streams/events.ts';
import type { Caller } from '../unified-server/mcp/tool-source.ts';

export type Canary = NonNullable<BodyOf<'mode'>['canary']>;

/** Each caller has a fixed place between 0 and 100, so a larger percentage only ever adds callers. */
export function isInCanary(
  shim: string,
  { percent, callers }: Canary,
  { principal, client, address }: Caller,
): boolean {
  const names = [principal.name, client, address];
  if (names.some((name) => name !== undefined && callers.includes(name))) return true;
  const place = hash('sha256', JSON.stringify([shim, ...names]), 'buffer').readUInt32BE() / 2 ** 32;
  return place * 100 < percent;
}
