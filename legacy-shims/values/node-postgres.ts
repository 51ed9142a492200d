import type { Loss } from '../../parity/loss.ts';
import { type Driver, leafLoss } from './driver.ts';
import { instantOf, isoText, secondsText, splitIso } from './instants.ts';
import { eachLeaf, floatOf, JSON_TYPES, NOT_FINITE, numberOf, roundedNumbers } from './numbers.ts';
import {
  bytesOf,
  type Convert,
  converterOf,
  coordinatesOf,
  fromText,
  intervalOf,
  memberType,
} from './postgres-text.ts';

const DATES = ['date', 'timestamp', 'timestamptz'];
const FLOATS = ['float4', 'float8', 'point', 'circle'];
const ARRAYS = `bool bytea int2 int4 int8 oid float4 float8 numeric point bpchar varchar text regproc cidr inet macaddr
  interval json jsonb numrange uuid money time timetz`.split(/\s+/);

function interval(text: string): unknown {
  const parts = intervalOf(text);
  if (!parts) return text;
  const { months, days, microseconds } = parts;
  const fields = {
    years: Math.trunc(months / 12),
    months: months % 12,
    days,
    hours: Number(microseconds / 3_600_000_000n),
    minutes: Number((microseconds / 60_000_000n) % 60n),
    seconds: Number((microseconds / 1_000_000n) % 60n),
    milliseconds: Number(microseconds % 1_000_000n) / 1000,
  };
  return Object.fromEntries(Object.entries(fields).filter(([, count]) => count !== 0));
}

function figure(text: string): unknown {
  const [x, y, radius] = coordinatesOf(text).map((part) => floatOf(numberOf(part)));
  return { x, y, radius };
}

const FORMS: [string, Convert][] = [
  ['float4', floatOf],
  ['float8', floatOf],
  ['bytea', fromText((text) => bytesOf(text).toJSON())],
  ['interval', fromText(interval)],
  ['point', fromText(figure)],
  ['circle', fromText(figure)],
];

function driver(forms: [string, Convert][], arrays: string[], losses: Loss[]): Driver {
  const [single, decoded] = [new Map(forms), new Set(arrays)];
  // A numeric is text, but in an array it is a number.
  const inArray = new Map([...forms, ['numeric', fromText(numberOf)]]);
  return { converterOf: (type) => converterOf(type === '_numeric' ? inArray : single, decoded, type), losses };
}

const NUMBER_LOSSES: Loss[] = [
  {
    name: 'not-finite-as-null',
    reason: 'A float, or a member of a numeric array, that is NaN or infinite becomes null.',
    predict: (cell, { type }) =>
      type === '_numeric' || FLOATS.includes(memberType(type))
        ? eachLeaf(cell, (leaf) => (NOT_FINITE.test(String(leaf)) ? null : leaf))
        : cell,
  },
  leafLoss('negative-zero', 'A float of -0 becomes 0.', FLOATS, (leaf) => (Object.is(leaf, -0) ? 0 : leaf)),
  roundedNumbers([...JSON_TYPES, '_numeric'], 'A number in JSON or in a numeric array is rounded to a double.'),
  leafLoss('infinite-interval', 'An infinite interval becomes an empty one.', ['interval'], (leaf) =>
    leaf === 'infinity' || leaf === '-infinity' ? {} : leaf,
  ),
];

const DATE_LOSSES: Loss[] = [
  leafLoss(
    'infinite-date',
    'A date or timestamp that is infinite, or past the year 275760, becomes null.',
    DATES,
    (leaf) => (/^(-?infinity$|\+\d{6,}-)/.test(String(leaf)) && !splitIso(leaf) ? null : leaf),
  ),
  leafLoss('microseconds', 'A timestamp is cut to milliseconds.', ['timestamp', 'timestamptz'], (leaf) =>
    typeof leaf === 'string' ? leaf.replace(/(\.\d{3})\d+Z$/, '$1Z') : leaf,
  ),
  leafLoss(
    'shifted-date',
    "A date, or a timestamp without a zone, is read in the server's time zone and written in UTC.",
    ['date', 'timestamp'],
    (leaf, timeZone) => {
      const wall = splitIso(leaf);
      return wall ? `${secondsText(instantOf(wall.time, timeZone))}${wall.fraction}Z` : leaf;
    },
  ),
];

/** The `pg` package as it comes, with its rows given to `JSON.stringify`. */
export const nodePostgres = driver(
  [...FORMS, ...DATES.map((type): [string, Convert] => [type, fromText((text) => isoText(text, 3))])],
  [...ARRAYS, ...DATES],
  [...NUMBER_LOSSES, ...DATE_LOSSES],
);

/** The same, where dates, timestamps and their arrays are left as Postgres's text. */
export const nodePostgresWithTextDates = driver(FORMS, ARRAYS, NUMBER_LOSSES);
