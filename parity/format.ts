import { z } from 'zod';
import { isObject } from '../core/json.ts';
import type { ToolCall } from '../unified-server/mcp/tool-source.ts';
import type { Loss } from './loss.ts';

export interface Statement {
  sql: string;
  params: readonly unknown[];
  /** Whether the answer holds this statement's rows, and not its plan or something else about it. */
  returnsRows: boolean;
}

export interface Table {
  columns: string[];
  /** Whether the columns are in the order of the select list. Rows that are objects keep only names. */
  positional: boolean;
  rows: unknown[][];
  truncated: boolean;
  /** All else that the answer says, such as the columns' types. It is compared too. */
  rest?: unknown;
}

/** All that parity needs to know about a kind of server. */
export interface Format {
  statementOf(call: ToolCall): Statement | undefined;
  /** Set where an answer is spread over all its text blocks. Makes one JSON text of them, which stands for the first. */
  joinBlocks?(texts: readonly string[]): string;
  /** Decodes the JSON of an answer's first block. An answer that is no table is compared as it stands. */
  tableOf(json: unknown): Table | undefined;
  /** Its ready-made waivers. A cell that suffers several goes through them in this order. */
  losses?: readonly Loss[];
}

const columnsAndRows = z.object({
  columns: z.array(z.object({ name: z.string() })),
  truncated: z.boolean().optional(),
});

/** Decodes `{"columns": [{"name": …}], "rows": [[…]], "truncated": …}`. */
export function tableOfColumns(json: unknown): Table | undefined {
  const head = columnsAndRows.safeParse(json).data;
  if (!head || !isObject(json)) return undefined;
  const { rows, ...rest } = json;
  const columns = head.columns.map(({ name }) => name);
  if (!Array.isArray(rows) || !rows.every((row) => Array.isArray(row) && row.length === columns.length))
    return undefined;
  return { columns, positional: true, rows, truncated: head.truncated ?? false, rest };
}

/** Decodes an array of objects that all have the same keys. */
export function tableOfObjects(json: unknown): Table | undefined {
  if (!Array.isArray(json) || !json.every(isObject)) return undefined;
  const columns = Object.keys(json[0] ?? {}).sort();
  const fits = (row: object): boolean =>
    Object.keys(row).length === columns.length && columns.every((name) => Object.hasOwn(row, name));
  if (!json.every(fits)) return undefined;
  return { columns, positional: false, rows: json.map((row) => columns.map((name) => row[name])), truncated: false };
}
