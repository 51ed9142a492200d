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

export function cellsOf(row: DataRow): (string | null)[] {
  const cells: (string | null)[] = [];
  for (let at = FIRST_CELL; at < row.length; ) {
    const length = row.readInt32BE(at);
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

/** Rows as JSON arrays with a comma after each. `ends[n]` is where the comma of row n stands. */
export interface JsonRows {
  bytes: Buffer;
  ends: number[];
}

/** Most cells are the same bytes in JSON, and making a string of each was over half the cost of a large answer. */
export function jsonRowsOf(rows: readonly DataRow[], encoders: readonly Encoder[]): JsonRows {
  // A cell that is copied grows by one byte at most, when a NULL becomes `null,`.
  const roomFor = (row: DataRow): number => row.length + encoders.length;
  let needed = rows.reduce((sum, row) => sum + roomFor(row), 0);
  let bytes = Buffer.allocUnsafe(needed);
  let end = 0;
  const ends: number[] = [];

  for (const row of rows) {
    bytes[end++] = OPEN;
    for (let column = 0, at = FIRST_CELL; column < encoders.length; column++) {
      const length = row.readInt32BE(at);
      const start = at + 4;
      at = start + Math.max(length, 0);
      if (column > 0) bytes[end++] = COMMA;
      const encode = encoders[column] as Encoder;
      const copiedTo = length === NULL ? NULL : copyCell(row, start, at, encode, bytes, end);
      if (copiedTo !== NULL) {
        end = copiedTo;
        continue;
      }
      const json = length === NULL ? 'null' : encode(row.toString('utf8', start, at));
      if (length !== NULL) needed += Buffer.byteLength(json);
      if (needed > bytes.length) bytes = Buffer.concat([bytes.subarray(0, end)], 2 * needed);
      end += bytes.write(json, end);
    }
    bytes[end++] = CLOSE;
    ends.push(end);
    bytes[end++] = COMMA;
  }
  return { bytes, ends };
}

/** Gives the new end of `target`, or -1 for a cell that has to go through its encoder. */
function copyCell(row: DataRow, start: number, stop: number, encode: Encoder, target: Buffer, from: number): number {
  const quoted = encode === asString;
  if (!quoted && encode !== asItIs) return NULL;
  let end = from;
  if (quoted) target[end++] = QUOTE;
  for (let at = start; at < stop; at++) {
    const byte = row[at] as number;
    if (quoted && (byte < SPACE || byte === QUOTE || byte === BACKSLASH)) return NULL;
    target[end++] = byte;
  }
  if (quoted) target[end++] = QUOTE;
  return end;
}
