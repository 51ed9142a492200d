import type { Loss } from '../../parity/loss.ts';
import { eachLeaf } from './numbers.ts';
import { type Convert, memberType } from './postgres-text.ts';

/** The forms that a driver gives to values, and what it damages on the way. */
export interface Driver {
  converterOf(type: string): Convert;
  losses: readonly Loss[];
}

/** A loss that changes the leaves of columns of these types, and of their arrays. */
export function leafLoss(
  name: string,
  reason: string,
  types: readonly string[],
  change: (leaf: unknown, timeZone: string) => unknown,
): Loss {
  return {
    name,
    reason,
    predict: (cell, { type, timeZone }) =>
      types.includes(memberType(type)) ? eachLeaf(cell, (leaf) => change(leaf, timeZone)) : cell,
  };
}
