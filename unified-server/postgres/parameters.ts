import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { arrayLiteral } from './sql.ts';

/**
 * A caller's JSON value as the text that Postgres reads. Numbers keep their digits.
 * An array is a Postgres array, unless the statement takes that parameter as JSON.
 */
export function parameterText(value: unknown, takesJson: boolean): string | null {
  if (value === null) return null;
  if (!Array.isArray(value)) return scalarText(value);
  return takesJson ? JSON.stringify(value) : arrayLiteral(value, scalarText);
}

function scalarText(value: unknown): string {
  if (isObject(value)) return JSON.stringify(value);
  const text = Object.is(value, -0) ? '-0' : String(value);
  if (text.isWellFormed()) return text;
  throw new CutoverError('invalid_arguments', 'A parameter holds half of a surrogate pair.', 'Send well-formed text.');
}
