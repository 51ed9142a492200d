import { tableOfObjects } from '../../parity/format.ts';
import { textResult } from '../../unified-server/mcp/tool-source.ts';
import { RpcError } from '../requests.ts';
import { pgx } from '../values/pgx.ts';
import { distinctNames, oldRows } from './old-rows.ts';
import type { Preset } from './preset.ts';
import { type OldFailure, type OldTool, sqlOf, standIn, wordsOf } from './stand-in.ts';

/** Go escapes what could end a script in a web page. */
function goEscaped(json: string): string {
  return json.replace(/[<>&\u2028\u2029]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const executeSql: OldTool = {
  listing: {
    name: 'execute_sql',
    description: 'Use this tool to execute a single SQL statement.',
    inputSchema: {
      type: 'object',
      properties: { sql: { type: 'string', description: 'The sql to execute.' } },
      required: ['sql'],
    },
    annotations: { readOnlyHint: true, destructiveHint: false },
  },
  async run({ sql }, ours) {
    const table = await ours.table('query', { sql });
    const { rows, columnTypes } = oldRows(table, pgx);
    // Written by hand, since a row keeps its columns' order and repeats a key for a repeated name.
    const keys = table.columns.map(({ name }) => JSON.stringify(name));
    const textOf = (row: unknown[]): string =>
      `{${row.map((cell, index) => `${keys[index]}:${JSON.stringify(cell)}`)}}`;
    return { result: { content: rows.map((row) => ({ type: 'text', text: goEscaped(textOf(row)) })) }, columnTypes };
  },
};

const failed: OldFailure = (error, tool) => {
  if (error.code === 'unknown_tool') {
    const message = `invalid tool name: tool with name "${tool}" does not exist`;
    return { protocolError: { code: RpcError.invalidParams, message } };
  }
  const start =
    error.code === 'invalid_arguments'
      ? 'provided parameters were invalid:'
      : 'error processing request: unable to execute query: ERROR:';
  return { result: { ...textResult(`${start} ${wordsOf(error)}`), isError: true } };
};

/** A parser keeps one value of a repeated key, and the others would go uncompared. */
function withDistinctKeys(row: string): string {
  const keys: RegExpExecArray[] = [];
  let depth = 0;
  for (const token of row.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")(:?)|[{}]/g)) {
    if (token[1] === undefined) depth += token[0] === '{' ? 1 : -1;
    else if (depth === 1 && token[2]) keys.push(token);
  }
  const names = distinctNames(keys.map(([key]) => key.slice(1, -2)));
  const pieces = keys.map((key, at) => `"${names[at]}":${row.slice(key.index + key[0].length, keys[at + 1]?.index)}`);
  return row.slice(0, keys[0]?.index) + pieces.join('');
}

/** The `execute_sql` of `@toolbox-sdk/server` 1.12, which answers with one block for each row. */
export const toolbox: Preset = {
  statementOf: sqlOf('execute_sql'),
  joinBlocks: (texts) => `[${texts.map(withDistinctKeys)}]`,
  tableOf: tableOfObjects,
  losses: pgx.losses,
  present: (pinned) => standIn(pinned, [executeSql], failed),
};
