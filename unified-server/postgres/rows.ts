import { CutoverError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { Encoder } from './cells.ts';
import type { RawRows } from './connection.ts';
import { type DataRow, type JsonRows, jsonRowsOf } from './data-row.ts';

export interface Column {
  name: string;
  type: string;
}

/** An answer's columns, and how to write them. */
export class Layout {
  readonly columns: readonly Column[];
  readonly encoders: readonly Encoder[];
  /** All of the answer's JSON that comes before its first row. */
  readonly head: string;
  readonly headBytes: number;

  constructor(columns: readonly (Column & { encode: Encoder })[]) {
    this.columns = columns.map(({ name, type }) => ({ name, type }));
    this.encoders = columns.map(({ encode }) => encode);
    this.head = `{"columns":${JSON.stringify(this.columns)},"rows":[`;
    this.headBytes = Buffer.byteLength(this.head);
  }
}

/** An answer's rows, kept as Postgres's text, so that a cell is serialised once and never rounded. */
export class Rows {
  readonly columns: readonly Column[];
  /** Postgres had more rows than these. */
  readonly truncated: boolean;
  /** Where these rows start in a listing that comes in pages. */
  offset: number | undefined;
  note: string | undefined;
  readonly #rows: readonly DataRow[];
  readonly #layout: Layout;

  constructor({ rows, cut }: RawRows, layout: Layout, maxRows: number) {
    this.columns = layout.columns;
    this.truncated = cut || rows.length > maxRows;
    this.#layout = layout;
    this.#rows = rows.slice(0, maxRows);
  }

  get length(): number {
    return this.#rows.length;
  }

  withNote(note: string | undefined): this {
    this.note = note;
    return this;
  }

  objects<Row>(): Row[] {
    const rows = parseJson(jsonRowsOf(this.#rows, this.#layout.encoders, '[', ']').text) as unknown[][];
    return rows.map((cells) => Object.fromEntries(this.columns.map(({ name }, index) => [name, cells[index]])) as Row);
  }

  /** The answer as JSON, with as many whole rows as fit in `maxBytes`. */
  toText(maxBytes: number): string {
    const { text, ends } = this.#write(this.length, this.truncated);
    const frameBytes = (count: number, truncated: boolean): number =>
      this.#layout.headBytes + Buffer.byteLength(this.#tail(count, truncated));
    if (frameBytes(ends.length, this.truncated) + (ends.at(-1) ?? 0) <= maxBytes) return text;

    const room = maxBytes - frameBytes(ends.length, true);
    // The last row never stays: with it, `truncated` could be true of an answer that is whole.
    const count = ends.slice(0, -1).findLastIndex((end) => end <= room) + 1;
    if (ends.length === 0 || frameBytes(count, true) > maxBytes) {
      throw new CutoverError(
        'too_large',
        `The column names alone pass the limit of ${maxBytes} bytes.`,
        'Select fewer columns.',
      );
    }
    return this.#write(count, true).text;
  }

  #write(count: number, truncated: boolean): JsonRows {
    const { encoders, head } = this.#layout;
    return jsonRowsOf(this.#rows.slice(0, count), encoders, head, this.#tail(count, truncated));
  }

  #tail(count: number, truncated: boolean): string {
    // A row that is too large for a page of its own is stepped over, or the pages would never end.
    const next = truncated && this.offset !== undefined ? `,"nextOffset":${this.offset + Math.max(count, 1)}` : '';
    const said = this.note ?? (truncated && count === 0 ? 'The first row alone passes the limit on bytes.' : undefined);
    const note = said === undefined ? '' : `,"note":${JSON.stringify(said)}`;
    return `],"truncated":${truncated}${next}${note}}`;
  }
}
