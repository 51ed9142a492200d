import { CutoverError, type ErrorCode } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { type Answer, type CallContext, firstText, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import { SHIM_CEILING } from '../pinned.ts';

export interface TypedRows {
  columns: { name: string; type: string }[];
  rows: unknown[][];
  truncated: boolean;
}

/** The JSON of one of our answers. A failure is thrown. */
export function jsonOf({ result, outcome }: Answer): unknown {
  const json = parseJson(firstText(result) ?? 'null');
  if (outcome === 'ok') return json;
  const { code, message, hint } = json as { code: ErrorCode; message: string; hint: string };
  throw new CutoverError(code, message, hint);
}

/** For a format that cannot say that rows were left out. */
export function whole(table: TypedRows): TypedRows {
  if (!table.truncated) return table;
  const { maxRows, maxBytes } = SHIM_CEILING;
  const message = `The answer would be cut short, and this format cannot say so. The ceiling is ${maxRows} rows or ${maxBytes} bytes.`;
  throw new CutoverError('too_large', message, 'Select fewer rows or columns.');
}

/** Our tools, called for one caller by a preset. Failures are thrown, and no table is ever partial. */
export class OurTools {
  readonly #pinned: ToolSource;
  readonly #context: CallContext;

  constructor(pinned: ToolSource, context: CallContext) {
    this.#pinned = pinned;
    this.#context = context;
  }

  async json(tool: string, given: Record<string, unknown>): Promise<unknown> {
    return jsonOf(await this.#pinned.callTool({ tool, arguments: given }, this.#context));
  }

  async table(tool: string, given: Record<string, unknown>): Promise<TypedRows> {
    return whole((await this.json(tool, given)) as TypedRows);
  }

  async objects<Row>(tool: string, given: Record<string, unknown>): Promise<Row[]> {
    const { columns, rows } = await this.table(tool, given);
    const names = columns.map(({ name }) => name);
    return objectsOf(names, rows) as Row[];
  }

  select<Row>(sql: string, ...params: unknown[]): Promise<Row[]> {
    return this.objects('query', { sql, params });
  }
}

export function objectsOf(names: readonly string[], rows: readonly unknown[][]): Record<string, unknown>[] {
  return rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]])));
}
