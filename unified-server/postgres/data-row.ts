import { asBoolean, asFloat, asItIs, asString, type Encoder } from './cells.ts';

/** A row as Postgres sends it: a header, then each cell's length and text. */
export type DataRow = Buffer;

const FIRST_CELL = 7;
const NULL = -1;
const code = (character: string): number => character.charCodeAt(0);
const [QUOTE, COMMA, OPEN, CLOSE, YES] = [code('"'), code(','), code('['), code(']'), code('t')];
const [NULL_JSON, TRUE_JSON, FALSE_JSON] = [Buffer.from('null'), Buffer.from('true'), Buffer.from('false')];

/** How a column's cells reach JSON. Each way is a bit. */
const [BARE, IN_QUOTES, FLOAT, BOOLEAN, ENCODED] = [0, 1, 2, 4, 8];
const WAYS = new Map([
  [asItIs, BARE],
  [asString, IN_QUOTES],
  [asFloat, FLOAT],
  [asBoolean, BOOLEAN],
]);
/** For each byte, the ways in which a cell that holds it goes through its encoder after all. */
const UNUSUAL = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return character < ' ' || '"\\'.includes(character) ? IN_QUOTES : 'NI'.includes(character) ? FLOAT : 0;
});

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
  for (let at = FIRST_CELL; at < row.length;) {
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

/** Rows as JSON arrays with commas between them. `ends[n]` is the length in bytes from the first to the end of row n. */
export interface JsonRows {
  text: string;
  ends: number[];
}

/** Written over for each answer. V8 collects the whole heap for every 64 MB of new buffers. */
const SCRATCH = Buffer.allocUnsafeSlow(1024 * 1024);

/**
 * Most cells are the same bytes in JSON, and making a string of each was over half the cost of a large answer.
 * A function for one cell would add a third to the time. Adding `head` and `tail` later would copy the whole text.
 */
export function jsonRowsOf(rows: readonly DataRow[], encoders: readonly Encoder[], head = '', tail = ''): JsonRows {
  // A cell that is copied grows by one byte at most, when it becomes `null,` or `false,`.
  const roomFor = (row: DataRow): number => row.length + encoders.length;
  let needed = rows.reduce((sum, row) => sum + roomFor(row), Buffer.byteLength(head + tail));
  let bytes = needed <= SCRATCH.length ? SCRATCH : Buffer.allocUnsafe(needed);
  const start = bytes.write(head);
  let end = start;
  const ends: number[] = [];
  const ways = encoders.map((encode) => WAYS.get(encode) ?? ENCODED);

  for (const row of rows) {
    bytes[end++] = OPEN;
    let at = FIRST_CELL;
    for (let column = 0; column < ways.length; column++) {
      const length = lengthAt(row, at);
      at += 4;
      if (column > 0) bytes[end++] = COMMA;
      const way = ways[column] as number;
      if (length === NULL || way === BOOLEAN) {
        const word = length === NULL ? NULL_JSON : row[at] === YES ? TRUE_JSON : FALSE_JSON;
        for (let index = 0; index < word.length; index++) bytes[end++] = word[index] as number;
        at += Math.max(length, 0);
        continue;
      }
      const from = end;
      let unusual = ENCODED;
      if (way === IN_QUOTES) bytes[end++] = QUOTE;
      for (const stop = at + length; at < stop; at++) {
        const byte = row[at] as number;
        unusual |= UNUSUAL[byte] as number;
        bytes[end++] = byte;
      }
      if (way === IN_QUOTES) bytes[end++] = QUOTE;
      if ((way & unusual) === 0) continue;

      const json = (encoders[column] as Encoder)(row.toString('utf8', at - length, at));
      needed += Buffer.byteLength(json);
      if (needed > bytes.length) bytes = Buffer.concat([bytes.subarray(0, from)], 2 * needed);
      end = from + bytes.write(json, from);
    }
    if (at > row.length) throw new RangeError('A row has fewer cells than its answer has columns.');
    bytes[end++] = CLOSE;
    ends.push(end - start);
    bytes[end++] = COMMA;
  }
  end = start + (ends.at(-1) ?? 0);
  end += bytes.write(tail, end);
  return { text: bytes.toString('utf8', 0, end), ends };
}
