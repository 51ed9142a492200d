import { ExactNumber, isObject } from '../../core/json.ts';
import { byText } from '../../core/names.ts';
import type { Loss } from '../../parity/loss.ts';
import { type Driver, leafLoss } from './driver.ts';
import { isoText, offsetAt, secondsText, splitIso } from './instants.ts';
import { floatOf, JSON_TYPES, NOT_FINITE, numberOf, roundedNumbers } from './numbers.ts';
import { bytesOf, type Convert, converterOf, coordinatesOf, fromText, intervalOf } from './postgres-text.ts';

const base64 = (bytes: Buffer): string => bytes.toString('base64');
const instant = (text: string): string => isoText(text, 0);

/** Keeps the scale, as in `1.50`, except of a zero. */
function decimal(text: string): unknown {
  if (NOT_FINITE.test(text)) return text;
  return /[1-9]/.test(text) ? new ExactNumber(text) : 0;
}

function span(text: string, withDays: boolean): unknown {
  const parts = intervalOf(text);
  if (!parts) return text;
  const Microseconds = new ExactNumber(String(parts.microseconds));
  return { Microseconds, ...(withDays && { Days: parts.days, Months: parts.months }), Valid: true };
}

function bits(text: string): unknown {
  const bytes = (text.match(/.{1,8}/g) ?? []).map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2));
  return { Bytes: base64(Buffer.from(bytes)), Len: text.length, Valid: true };
}

/** A bound's kind is the code of a letter: `i`nclusive, `e`xclusive, `U`nbounded or `E`mpty. */
function range(bound: (text: string) => unknown): (text: string) => unknown {
  return (text) => {
    const [, opening, lower, upper, closing] = text.replaceAll('"', '').match(/^(.)(.*),(.*)(.)$/) ?? [];
    const kind = (value: string | undefined, inclusive: boolean): number =>
      (value === undefined ? 'E' : value === '' ? 'U' : inclusive ? 'i' : 'e').charCodeAt(0);
    return {
      Lower: lower ? bound(lower) : null,
      Upper: upper ? bound(upper) : null,
      LowerType: kind(lower, opening === '['),
      UpperType: kind(upper, closing === ']'),
      Valid: true,
    };
  };
}

function circle(text: string): unknown {
  const [X, Y, R] = coordinatesOf(text).map(numberOf);
  return { P: { X, Y }, R, Valid: true };
}

function box(text: string): unknown {
  const numbers = coordinatesOf(text).map(numberOf);
  return { P: [0, 2].map((at) => ({ X: numbers[at], Y: numbers[at + 1] })), Valid: true };
}

/** Go writes the keys of a map in order. */
function sortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort(byText);
  return Object.fromEntries(keys.map((key) => [key, sortedKeys(value[key])]));
}

const hardwareAddress = (text: string): string => base64(Buffer.from(text.replaceAll(':', ''), 'hex'));

const FROM_TEXT: Record<string, (text: string) => unknown> = {
  int8: decimal,
  numeric: decimal,
  xid: decimal,
  xid8: decimal,
  date: instant,
  timestamp: instant,
  timestamptz: instant,
  time: (text) => span(text, false),
  interval: (text) => span(text, true),
  bytea: (text) => base64(bytesOf(text)),
  xml: (text) => base64(Buffer.from(text)),
  macaddr: hardwareAddress,
  macaddr8: hardwareAddress,
  inet: (text) => (text.includes('/') ? text : `${text}/${text.includes(':') ? 128 : 32}`),
  char: (text) => (text.length > 1 ? Number.parseInt(text.slice(1), 8) : (text.codePointAt(0) ?? 0)),
  circle,
  box,
  bit: bits,
  varbit: bits,
  int4range: range(decimal),
  int8range: range(decimal),
  numrange: range(decimal),
  daterange: range(instant),
  tsrange: range(instant),
  tstzrange: range(instant),
};

const FORMS = new Map<string, Convert>([
  ...Object.entries(FROM_TEXT).map(([type, convert]): [string, Convert] => [type, fromText(convert)]),
  ['float4', floatOf],
  ['float8', floatOf],
  ['json', sortedKeys],
  ['jsonb', sortedKeys],
]);

const ARRAYS = new Set([...FORMS.keys(), ...'bool int2 int4 oid text varchar bpchar name uuid cidr point'.split(' ')]);

function inZone(leaf: unknown, timeZone: string): unknown {
  const utc = splitIso(leaf);
  if (!utc) return leaf;
  const offset = offsetAt(utc.time, timeZone);
  const zone = offset === 0 ? 'Z' : (offset < 0 ? '-' : '+') + secondsText(Math.abs(offset)).slice(11, 16);
  return secondsText(utc.time + offset) + utc.fraction + zone;
}

const losses: Loss[] = [
  roundedNumbers(JSON_TYPES, 'A number in JSON is rounded to a double.'),
  leafLoss('infinite-numeric', 'An infinite numeric becomes 0.', ['numeric'], (leaf) =>
    leaf === 'Infinity' || leaf === '-Infinity' ? 0 : leaf,
  ),
  leafLoss(
    'infinite-date',
    'An infinite date or timestamp becomes 1 or -1.',
    ['date', 'timestamp', 'timestamptz', 'daterange', 'tsrange', 'tstzrange'],
    (leaf) => (leaf === 'infinity' ? 1 : leaf === '-infinity' ? -1 : leaf),
  ),
  leafLoss('local-time', "An instant is written in the server's time zone.", ['timestamptz', 'tstzrange'], inZone),
  {
    name: 'flattened-array',
    reason: 'An array of several dimensions becomes one list.',
    // A member of a JSON array may be an array itself, so its dimensions cannot be told.
    predict: (cell, { type = '' }) =>
      Array.isArray(cell) && type.startsWith('_') && !JSON_TYPES.includes(type) ? cell.flat(6) : cell,
  },
];

/** Go's `pgx`, with its values given to `encoding/json`. */
export const pgx: Driver = { converterOf: (type) => converterOf(FORMS, ARRAYS, type), losses };
