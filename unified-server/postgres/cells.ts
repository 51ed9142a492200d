import { parse as parseArray } from 'postgres-array';

/** Turns Postgres's text for a value into JSON text, without passing it through a JavaScript number or date. */
export type Encoder = (text: string) => string;

export const asString: Encoder = (text) => JSON.stringify(text);
export const asItIs: Encoder = (text) => text;
export const asBoolean: Encoder = (text) => (text === 't' ? 'true' : 'false');
/** JSON has no NaN or Infinity. */
export const asFloat: Encoder = (text) => (/^-?[NI]/.test(text) ? `"${text}"` : text);

/** By OID. Every other type, `int8` and `numeric` among them, is Postgres's text as a string. */
const ENCODERS = new Map<number, Encoder>([
  [16, asBoolean],
  [21, asItIs], // int2
  [23, asItIs], // int4
  [26, asItIs], // oid
  [114, asItIs], // json
  [3802, asItIs], // jsonb
  [700, asFloat],
  [701, asFloat],
]);

/** `dimensions` is how many array types lie around the base type: more than one only through a domain. */
export function encoderFor(baseType: number, dimensions: number): Encoder {
  if (dimensions === 0) return ENCODERS.get(baseType) ?? asString;
  const member = encoderFor(baseType, dimensions - 1);
  const write = (value: unknown): string => {
    if (value === null) return 'null';
    return Array.isArray(value) ? `[${value.map(write)}]` : member(value as string);
  };
  // A JSON array cannot say that it does not start at 1, so such an array stays text: `[0:1]={a,b}`.
  return (text) => (text.startsWith('{') ? write(parseArray(text)) : asString(text));
}
