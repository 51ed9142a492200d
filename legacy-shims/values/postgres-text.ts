/** Turns one of our cells, which is never null, into another server's form of it. */
export type Convert = (cell: unknown) => unknown;

/** Only text is converted: whatever else a cell is, it has its form already. */
export function fromText(convert: (text: string) => unknown): Convert {
  return (cell) => (typeof cell === 'string' ? convert(cell) : cell);
}

/** Converts a cell, or each member of an array of any depth. Nulls stay. */
function eachMember(cell: unknown, convert: Convert): unknown {
  if (Array.isArray(cell)) return cell.map((member) => eachMember(member, convert));
  return cell === null ? null : convert(cell);
}

/** The type of an array's members, or else the type itself. */
export function memberType(type = ''): string {
  return type.replace(/^_/, '');
}

/**
 * How a driver gives a column of a type. It has `forms` for single values, and decodes the arrays whose members are in
 * `arrays`. Any other array it leaves as Postgres's text.
 */
export function converterOf(forms: ReadonlyMap<string, Convert>, arrays: ReadonlySet<string>, type: string): Convert {
  const member = memberType(type);
  const isArray = member !== type;
  if (isArray && !arrays.has(member)) return (cell) => (Array.isArray(cell) ? arrayText(cell) : cell);
  const convert = forms.get(member);
  // An array that does not start at 1 is text, and stays so.
  return (cell) => (!convert || (isArray && !Array.isArray(cell)) ? cell : eachMember(cell, convert));
}

function arrayText(value: unknown): string {
  if (Array.isArray(value)) return `{${value.map(arrayText)}}`;
  if (value === null) return 'NULL';
  if (typeof value === 'boolean') return value ? 't' : 'f';
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return /^(null)?$|[{},"\\ \t\n\r\v\f]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
}

/** The numbers of a point, a circle or a box, in the order that Postgres writes them. */
export function coordinatesOf(text: string): string[] {
  return text.match(/[^<(,)>]+/g) ?? [];
}

export function bytesOf(hex: string): Buffer {
  return Buffer.from(hex.slice('\\x'.length), 'hex');
}

export interface Interval {
  months: number;
  days: number;
  microseconds: bigint;
}

/** Reads an interval or a time of day. Nothing for an infinite one. */
export function intervalOf(text: string): Interval | undefined {
  if (text.endsWith('infinity')) return undefined;
  const count = (unit: string): number => Number(text.match(`([-+]?\\d+) ${unit}`)?.[1] ?? 0);
  const [, sign, hours = 0, minutes = 0, seconds = 0, fraction = ''] =
    text.match(/(-?)(\d+):(\d\d):(\d\d)(?:\.(\d+))?/) ?? [];
  const whole = BigInt(Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
  const size = whole * 1_000_000n + BigInt(fraction.padEnd(6, '0'));
  return { months: count('year') * 12 + count('mon'), days: count('day'), microseconds: sign ? -size : size };
}
