import { isObject } from '../../core/json.ts';
import { type Table, tableOfObjects } from '../../parity/format.ts';
import { type CallToolResult, textResult } from '../../unified-server/mcp/tool-source.ts';
import { RpcError } from '../requests.ts';
import { nodePostgresWithTextDates } from '../values/node-postgres.ts';
import { searchListing, searchObjects } from './dbhub-search.ts';
import { oldRows } from './old-rows.ts';
import { objectsOf } from './our-tools.ts';
import type { Preset } from './preset.ts';
import { type OldFailure, type OldTool, sqlOf, standIn, wordsOf } from './stand-in.ts';

function success(data: object): CallToolResult {
  return textResult(JSON.stringify({ success: true, data }, null, 2));
}

/** DBHub answers for each piece between semicolons, even one that is only a comment. */
async function piecesOf(sql: string): Promise<{ sql: string; runs: boolean }[]> {
  if (!sql.includes(';')) return [{ sql: sql.trim(), runs: true }];
  const { scan } = await import('libpg-query');
  const bytes = Buffer.from(`${sql}\n;`);
  const pieces = [];
  let [from, runs] = [0, false];
  for (const { text, start, end } of (await scan(bytes.toString())).tokens) {
    if (text === ';') {
      pieces.push({ sql: bytes.toString('utf8', from, start).trim(), runs });
      [from, runs] = [end, false];
    } else runs ||= !/^(--|\/\*)/.test(text);
  }
  return pieces.filter((piece) => piece.sql !== '');
}

const executeSql: OldTool = {
  listing: {
    name: 'execute_sql',
    description: 'Execute SQL queries on the postgres database',
    inputSchema: {
      type: 'object',
      $schema: searchListing.inputSchema.$schema,
      properties: { sql: { type: 'string', description: 'SQL to execute (one statement that only reads)' } },
      required: ['sql'],
    },
    annotations: { ...searchListing.annotations, title: 'Execute SQL (postgres)' },
  },
  async run({ sql }, ours) {
    const { names, rows, columnTypes } = oldRows(await ours.table('query', { sql }), nodePostgresWithTextDates);
    const statements = (await piecesOf(sql as string)).map((piece) => {
      const own = piece.runs ? objectsOf(names, rows) : [];
      return { sql: piece.sql, rows: own, count: own.length };
    });
    return { result: success({ statements, source_id: 'default' }), columnTypes };
  },
};

const search: OldTool = {
  listing: searchListing,
  run: async (given, ours) => ({ result: success(await searchObjects(given, ours)) }),
};

const failed: OldFailure = (error, tool) => {
  if (error.code === 'unknown_tool')
    return { protocolError: { code: RpcError.invalidParams, message: `Tool ${tool} not found` } };
  const searchCode = error.code === 'not_found' ? 'SCHEMA_NOT_FOUND' : 'SEARCH_ERROR';
  const code = tool === searchListing.name ? searchCode : 'EXECUTION_ERROR';
  return {
    result: { ...textResult(JSON.stringify({ success: false, error: wordsOf(error), code }, null, 2)), isError: true },
  };
};

/** The rows of the first statement. Any further statements are compared as they stand. */
function tableOf(json: unknown): Table | undefined {
  if (!isObject(json) || !isObject(json.data) || !Array.isArray(json.data.statements)) return undefined;
  const [first, ...others] = json.data.statements;
  const { rows, count, ...statement } = isObject(first) ? first : ({} as Record<string, unknown>);
  const table = tableOfObjects(rows);
  if (!table || count !== table.rows.length) return undefined;
  const rest = { ...json, data: { ...json.data, statements: [statement, ...others] } };
  return { ...table, truncated: statement.truncated === true, rest };
}

/** `@bytebase/dbhub` 2.1, with one Postgres source. */
export const dbhub: Preset = {
  statementOf: sqlOf('execute_sql'),
  tableOf,
  losses: nodePostgresWithTextDates.losses,
  present: (pinned) => standIn(pinned, [executeSql, search], failed),
};
