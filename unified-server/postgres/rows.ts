import { CutoverError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { ColumnType } from './column-types.ts';
import type { RawRows } from './connection.ts';

export interface Column {
  name: string;
  type: string;
}

/** An answer's rows, each already JSON text, so that a cell is serialised once and never rounded. */
export class Rows {
  readonly columns: Column[];
  /** Postgres had more rows than these. */
  readonly truncated: boolean;
  /** Where these rows start in a listing that comes in pages. */
  offset: number | undefined;
  note: string | undefined;
  readonly #rows: string[];

  constructor({ fields, rows, cut }: RawRows, types: readonly ColumnType[], maxRows: number) {
    this.columns = fields.map(({ name }, index) => ({ name, type: (types[index] as ColumnType).name }));
    this.truncated = cut || rows.length > maxRows;
    this.#rows = rows.slice(0, maxRows).map((row) => {
      let json = '[';
      for (let index = 0; index < row.length; index++) {
        const cell = row[index] as string | null;
        json += (index > 0 ? ',' : '') + (cell === null ? 'null' : (types[index] as ColumnType).encode(cell));
      }
      return `${json}]`;
    });
  }

  get length(): number {
    return this.#rows.length;
  }

  withNote(note: string | undefined): this {
    this.note = note;
    return this;
  }

  objects<Row>(): Row[] {
    return this.#rows.map((json) => {
      const cells = parseJson(json) as unknown[];
      return Object.fromEntries(this.columns.map(({ name }, index) => [name, cells[index]])) as Row;
    });
  }

  /** The answer as JSON, with as many whole rows as fit in `maxBytes`. */
  toText(maxBytes: number): string {
    const whole = this.#write(this.#rows, this.truncated);
    if (whole.length * 3 <= maxBytes || Buffer.byteLength(whole) <= maxBytes) return whole;

    let room = maxBytes - Buffer.byteLength(this.#write([], true, this.#rows.length));
    if (room < 0 || this.#rows.length === 0) {
      throw new CutoverError(
        'too_large',
        `The column names alone pass the limit of ${maxBytes} bytes.`,
        'Select fewer columns.',
      );
    }
    let count = 0;
    // The last row never stays: with it, `truncated` could be true of an answer that is whole.
    for (; count < this.#rows.length - 1; count++) {
      room -= Buffer.byteLength(this.#rows[count] as string) + (count > 0 ? 1 : 0);
      if (room < 0) break;
    }
    return this.#write(this.#rows.slice(0, count), true);
  }

  #write(rows: readonly string[], truncated: boolean, count = rows.length): string {
    // A row that is too large for a page of its own is stepped over, or the pages would never end.
    const next = truncated && this.offset !== undefined ? `,"nextOffset":${this.offset + Math.max(count, 1)}` : '';
    const said = this.note ?? (truncated && count === 0 ? 'The first row alone passes the limit on bytes.' : undefined);
    const note = said === undefined ? '' : `,"note":${JSON.stringify(said)}`;
    return `{"columns":${JSON.stringify(this.columns)},"rows":[${rows.join(',')}],"truncated":${truncated}${next}${note}}`;
  }
}
