import { ExactNumber, isObject, parseJson } from '../../core/json.ts';
import type { Loss } from '../../parity/loss.ts';

export const NOT_FINITE = /^(NaN|-?Infinity)$/;

/** Postgres's text for a number as a JSON number, with every digit that counts. JSON has none for NaN or Infinity. */
export function numberOf(text: string): unknown {
  return NOT_FINITE.test(text) ? text : parseJson(text);
}

/** A float in its shortest digits. `JSON.stringify` would drop the sign of a zero. */
export function floatOf(cell: unknown): unknown {
  if (Object.is(cell, -0)) return new ExactNumber('-0');
  return cell instanceof ExactNumber ? Number(cell.text) : cell;
}

/** Changes whatever is neither an array nor an object, at any depth. */
export function eachLeaf(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((member) => eachLeaf(member, change));
  if (!isObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, eachLeaf(member, change)]));
}

/** The loss of a server that reads the numbers in columns of these types into doubles. */
export function roundedNumbers(types: readonly string[], reason: string): Loss {
  // Through text, so that the prediction has the form in which legacy's cell is decoded.
  const rounded = (leaf: unknown): unknown =>
    leaf instanceof ExactNumber ? parseJson(JSON.stringify(Number(leaf.text))) : leaf;
  return {
    name: 'rounded-number',
    reason,
    predict: (cell, { type = '' }) => (types.includes(type) ? eachLeaf(cell, rounded) : cell),
  };
}

export const JSON_TYPES = ['json', 'jsonb', '_json', '_jsonb'];
