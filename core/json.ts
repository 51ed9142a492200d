import { isSafeNumber, parse } from 'lossless-json';

/** A JSON number that a double cannot hold, kept as it was written. `JSON.stringify` prints it so. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): unknown {
    return JSON.rawJSON(this.text);
  }
}

/** The text is JSON, but nests too deeply for its numbers to be read exactly. */
export class TooDeepError extends RangeError {
  /** The value as `JSON.parse` reads it. */
  readonly rounded: unknown;

  constructor(rounded: unknown) {
    super('The JSON nests too deeply to be read.');
    this.rounded = rounded;
  }
}

// A double holds any 15 digits with an exponent under 100, so other texts can take the much faster native parser.
const MAY_NOT_FIT = /(?:^|[[:,\s])-?\d(?:[\d.]{15}|[\d.]*[eE][-+]?\d\d)/;

/** `JSON.parse`, except that a number which would be rounded becomes an `ExactNumber`. */
export function parseJson(text: string): unknown {
  if (!MAY_NOT_FIT.test(text)) return JSON.parse(text);
  try {
    return parse(text, null, {
      parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : new ExactNumber(digits)),
      onDuplicateKey: ({ newValue }) => newValue,
    });
  } catch (error) {
    // Only the exact parser recurses. The native one tells whether the text is JSON at all.
    throw error instanceof RangeError ? new TooDeepError(JSON.parse(text)) : error;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** `String` for a value from outside. `String` itself throws at an object that has a key named `toString`. */
export function asText(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

/** The same text for the same value, whatever the order of its keys. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return Object.is(value, -0) ? '-0' : JSON.stringify(value ?? null);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)}}`;
}

/** Whether arrays and objects nest deeper than `limit`. Never recurses further than that. */
export function nestsDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return limit === 0 || Object.values(value).some((member) => nestsDeeperThan(member, limit - 1));
}
