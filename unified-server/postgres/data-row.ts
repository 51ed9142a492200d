import { asItIs, asString, type Encoder } from './cells.ts';

/** A row as Postgres sends it: a header, then each cell's length and text. */
export type DataRow = Buffer;

const FIRST_CELL = 7;
const NULL = -1;
const [QUOTE, BACKSLASH, COMMA, OPEN, CLOSE, SPACE] = Buffer.from('"\\,[] ') as Iterable<number> as [
  number,
  number,
  number,
  number,
  number,
  number,
];
const NULL_JSON = Buffer.from('null');
/** One for each byte that a JSON string cannot hold as it is. */
const ESCAPED = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(byte < SPACE || byte === QUOTE || byte === BACKSLASH),
);

/** `readInt32BE`, without its checks of the offset. */
function lengthAt(row: DataRow, at: number): number {
  return (
    ((row[at] as number) << 24) |
    ((row[at + 1] as number) << 16) |
    ((row[at + 2] as number) << 8) |
    (row[at + 3] as number)
  );
}

export function cellsOf(row: DataRow): (string | null)[] {
  const cells: (string | null)[] = [];
  for (let at = FIRST_CELL; at < row.length; ) {
    const length = lengthAt(row, at);
    const start = at + 4;
    at = start + Math.max(length, 0);
    cells.push(length === NULL ? null : row.toString('utf8', start, at));
  }
  return cells;
}

export function dataRowOf(cells: readonly (string | null)[]): DataRow {
  const parts = cells.flatMap((cell) => {
    const [length, text] = [Buffer.alloc(4), Buffer.from(cell ?? '')];
    length.writeInt32BE(cell === null ? NULL : text.length);
    return [length, text];
  });
  return Buffer.concat([Buffer.alloc(FIRST_CELL), ...parts]);
}

/** Rows as JSON arrays with commas between them. `ends[n]` is the length in bytes up to the end of row n. */
export interface JsonRows {
  text: string;
  ends: number[];
}

/** How a column's cells reach JSON. One `IN_QUOTES` that needs an escape goes through its encoder after all. */
const [BARE, IN_QUOTES, ENCODED] = [0, 1, 2];
/** Written over for each answer. V8 collects the whole heap for every 64 MB of new buffers. */
const SCRATCH = Buffer.allocUnsafeSlow(1024 * 1024);

/**
 * Most cells are the same bytes in JSON, and making a string of each was over half the cost of a large answer.
 * A function for one cell would add a third to the time.
 */
export function jsonRowsOf(rows: readonly DataRow[], encoders: readonly Encoder[]): JsonRows {
  // A cell that is copied grows by one byte at most, when a NULL becomes `null,`.
  const roomFor = (row: DataRow): number => row.length + encoders.length;
  let needed = rows.reduce((sum, row) => sum + roomFor(row), 0);
  let bytes = needed <= SCRATCH.length ? SCRATCH : Buffer.allocUnsafe(needed);
  let end = 0;
  const ends: number[] = [];
  const ways = encoders.map((encode) => (encode === asString ? IN_QUOTES : encode === asItIs ? BARE : ENCODED));

  for (const row of rows) {
    bytes[end++] = OPEN;
    let at = FIRST_CELL;
    for (let column = 0; column < ways.length; column++) {
      const length = lengthAt(row, at);
      at += 4;
      if (column > 0) bytes[end++] = COMMA;
      if (length === NULL) {
        for (let index = 0; index < NULL_JSON.length; index++) bytes[end++] = NULL_JSON[index] as number;
        continue;
      }
      const way = ways[column];
      const from = end;
      let escaped = 0;
      if (way === IN_QUOTES) bytes[end++] = QUOTE;
      for (const stop = at + length; at < stop; at++) {
        const byte = row[at] as number;
        escaped |= ESCAPED[byte] as number;
        bytes[end++] = byte;
      }
      if (way === IN_QUOTES) bytes[end++] = QUOTE;
      if (way === BARE || (way === IN_QUOTES && escaped === 0)) continue;

      const json = (encoders[column] as Encoder)(row.toString('utf8', at - length, at));
      needed += Buffer.byteLength(json);
      if (needed > bytes.length) bytes = Buffer.concat([bytes.subarray(0, from)], 2 * needed);
      end = from + bytes.write(json, from);
    }
    if (at > row.length) throw new RangeError('A row has fewer cells than its answer has columns.');
    bytes[end++] = CLOSE;
    ends.push(end);
    bytes[end++] = COMMA;
  }
  return { text: bytes.toString('utf8', 0, ends.at(-1) ?? 0), ends };
}
