import { canonicalJson, isObject, nestsDeeperThan, parseJson } from '../core/json.ts';
import { type Answer, type CallToolResult, firstText, textResult } from '../unified-server/mcp/tool-source.ts';
import type { Format, Table } from './format.ts';

/** Deeper JSON is compared as text, since comparing recurses. */
const MAX_DEPTH = 500;
const VOLATILE = '(volatile)';

/** A successful answer, decoded. */
export interface Reading {
  table?: Table;
  /** All but a table's rows. */
  frame: unknown;
  empty: boolean;
}

/** Nothing for a failure. Columns and keys named in `volatile` must still be there, but their values are blanked. */
export function readingOf(answer: Answer, format: Format, volatile: readonly string[]): Reading | undefined {
  if (answer.outcome !== 'ok') return undefined;
  const result = inOneBlock(answer.result, format);
  const { content = [], structuredContent, isError: _, _meta, resultType: _type, ...others } = result;
  const text = firstText(result);
  const json = text === undefined ? undefined : jsonIn(text);
  const repeatsText =
    json !== undefined && structuredContent && canonicalJson(structuredContent) === canonicalJson(json);
  const outside = {
    ...others,
    content: json === undefined ? content : [{ ...content[0], text: undefined }, ...content.slice(1)],
    structuredContent: repeatsText ? true : blank(structuredContent, volatile),
  };

  const table = json === undefined ? undefined : format.tableOf(json);
  if (!table) {
    const said = json === undefined ? content.filter((block) => block.type !== 'text' || block.text.trim()) : json;
    const empty = holdsNothing(said) && holdsNothing(structuredContent);
    return { frame: { answer: blank(json, volatile), result: outside }, empty };
  }
  const blanked = table.columns.map((name) => volatile.includes(name));
  const rows = blanked.includes(true)
    ? table.rows.map((row) => row.map((cell, index) => (blanked[index] ? VOLATILE : cell)))
    : table.rows;
  return {
    table: { ...table, rows },
    frame: { columns: table.columns, truncated: table.truncated, table: blank(table.rest, volatile), result: outside },
    empty: rows.length === 0,
  };
}

/** Blocks that hold anything but their text stay apart, so that all of it is compared. */
function inOneBlock(result: CallToolResult, { joinBlocks }: Format): CallToolResult {
  if (!joinBlocks) return result;
  const { content = [] } = result;
  const texts = content.flatMap((block) =>
    block.type === 'text' && Object.keys(block).length === 2 ? block.text : [],
  );
  return texts.length === content.length ? { ...result, ...textResult(joinBlocks(texts)) } : result;
}

function jsonIn(text: string): unknown {
  try {
    const json = parseJson(text);
    return nestsDeeperThan(json, MAX_DEPTH) ? undefined : json;
  } catch {
    return undefined;
  }
}

function blank(value: unknown, keys: readonly string[]): unknown {
  if (keys.length === 0) return value;
  if (Array.isArray(value)) return value.map((member) => blank(member, keys));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, keys.includes(key) ? VOLATILE : blank(member, keys)]),
  );
}

function holdsNothing(value: unknown): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).every(holdsNothing);
  return value === null || value === undefined;
}
