import { CutoverError } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { ColumnType } from './column-types.ts';
import type { RawRows } from './connection.ts';
import { type JsonRows, jsonRowsOf } from './data-row.ts';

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
  readonly #json: JsonRows;
  #head: string | undefined;

  constructor({ fields, rows, cut }: RawRows, types: readonly ColumnType[], maxRows: number) {
    this.columns = fields.map(({ name }, index) => ({ name, type: (types[index] as ColumnType).name }));
    this.truncated = cut || rows.length > maxRows;
    this.#json = jsonRowsOf(
      rows.slice(0, maxRows),
      types.map(({ encode }) => encode),
    );
  }

  get length(): number {
    return this.#json.ends.length;
  }

  withNote(note: string | undefined): this {
    this.note = note;
    return this;
  }

  objects<Row>(): Row[] {
    const rows = parseJson(`[${this.#first(this.length)}]`) as unknown[][];
    return rows.map((cells) => Object.fromEntries(this.columns.map(({ name }, index) => [name, cells[index]])) as Row);
  }

  /** The answer as JSON, with as many whole rows as fit in `maxBytes`. */
  toText(maxBytes: number): string {
    const { ends } = this.#json;
    const frameBytes = (count: number, truncated: boolean): number =>
      Buffer.byteLength(this.#frame(count, truncated).join(''));
    if (frameBytes(ends.length, this.truncated) + (ends.at(-1) ?? 0) <= maxBytes)
      return this.#write(ends.length, this.truncated);

    const room = maxBytes - frameBytes(ends.length, true);
    if (room < 0 || ends.length === 0) {
      throw new CutoverError(
        'too_large',
        `The column names alone pass the limit of ${maxBytes} bytes.`,
        'Select fewer columns.',
      );
    }
    // The last row never stays: with it, `truncated` could be true of an answer that is whole.
    return this.#write(ends.slice(0, -1).findLastIndex((end) => end <= room) + 1, true);
  }

  #first(count: number): string {
    return this.#json.bytes.toString('utf8', 0, this.#json.ends[count - 1] ?? 0);
  }

  #write(count: number, truncated: boolean): string {
    const [before, after] = this.#frame(count, truncated);
    return before + this.#first(count) + after;
  }

  #frame(count: number, truncated: boolean): [before: string, after: string] {
    // A row that is too large for a page of its own is stepped over, or the pages would never end.
    const next = truncated && this.offset !== undefined ? `,"nextOffset":${this.offset + Math.max(count, 1)}` : '';
    const said = this.note ?? (truncated && count === 0 ? 'The first row alone passes the limit on bytes.' : undefined);
    const note = said === undefined ? '' : `,"note":${JSON.stringify(said)}`;
    this.#head ??= `{"columns":${JSON.stringify(this.columns)},"rows":[`;
    return [this.#head, `],"truncated":${truncated}${next}${note}}`];
  }
}
