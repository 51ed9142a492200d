import { CutoverError } from '../../core/errors.ts';
import { failure, type Tool, type ToolCall, textResult } from '../../unified-server/mcp/tool-source.ts';
import type { Upstream } from '../../unified-server/mcp/upstream.ts';
import { parseStatements } from '../../unified-server/sql-guard/parse.ts';
import { CallCheck } from '../call-check.ts';
import { type Format, tableOfColumns, tableOfObjects } from '../format.ts';
import { type Finding, leftOut } from '../replay.ts';
import type { Sides } from '../trial.ts';
import { objectionTo } from './offline-guard.ts';

/** Our own tools that take a statement and answer something about it. */
const ABOUT_SQL = /^(explain|check|save)_query$|^suggest_indexes$/;

/** For servers of no known kind. `query` often names a search term, so it counts only where it parses as SQL. */
export const anyFormat: Format = {
  statementOf({ tool, arguments: { sql, query, params } }) {
    const text = typeof sql === 'string' ? sql : isSql(query) ? query : undefined;
    if (text === undefined) return undefined;
    return { sql: text, params: Array.isArray(params) ? params : [], returnsRows: !ABOUT_SQL.test(tool) };
  },
  tableOf: (json) => tableOfColumns(json) ?? tableOfObjects(json),
};

export interface Server {
  source: Pick<Upstream, 'callTool'>;
  tools: readonly Tool[];
}

export interface Allowances {
  functions: ReadonlySet<string>;
  tools: ReadonlySet<string>;
}

/** Two servers that we know nothing about, with no database to ask. Only a call that passes `screen` may be tried. */
export class AnyServers {
  readonly sides: Sides;
  readonly #servers: readonly Server[];
  readonly #allowed: Allowances;

  constructor(legacy: Server, candidate: Server, format: Format, allowed: Allowances) {
    this.#servers = [legacy, candidate];
    this.#allowed = allowed;
    // Whether arguments fit is for each server to say, and whether a call reads is for `screen`.
    const open = { inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } } as const;
    this.sides = {
      format,
      offered: new CallCheck([...legacy.tools, ...candidate.tools].map((tool) => ({ ...tool, ...open }))),
      legacy: senderTo(legacy),
      candidate: senderTo(candidate),
      guard: async (sql) => {
        const objection = objectionTo(sql, allowed.functions);
        return objection ? failure(objection) : { outcome: 'ok', result: textResult('') };
      },
    };
  }

  /** Why the call is not sent, unless it is provably a read. */
  screen(call: ToolCall): Finding | undefined {
    const listings = this.#servers.flatMap(({ tools }) => tools.filter(({ name }) => name === call.tool));
    if (listings.length === 0) return leftOut(call, 'unknown_tool', `Neither server has the tool ${call.tool}.`);

    const statement = this.sides.format.statementOf(call) ?? anyFormat.statementOf(call);
    // A server may take its statement from another argument than we think.
    const others = Object.entries(call.arguments).filter(
      ([, value]) => value !== statement?.sql && value !== statement?.params,
    );
    const texts = statement ? [statement.sql, ...others.map(([, value]) => value).filter(isSql)] : [];
    for (const sql of texts) {
      const objection = objectionTo(sql, this.#allowed.functions);
      if (objection?.code === 'function_refused')
        return leftOut(call, objection.code, `${objection.message} ${objection.hint}`);
      if (objection)
        return leftOut(call, objection.code === 'not_a_read' ? objection.code : 'unproven', objection.message);
    }

    const hints = listings.map(({ annotations }) => annotations?.readOnlyHint);
    const takesStatement = listings.some(({ inputSchema }) => {
      const declared = Object.keys(inputSchema?.properties ?? {});
      return statement && (declared.length === 0 || declared.some((name) => call.arguments[name] === statement.sql));
    });
    // A tool that says it writes, and takes more than a statement, may store that statement rather than run it.
    const mayStore = hints.includes(false) && others.length > 0;
    const reads = hints.every((hint) => hint === true) || (takesStatement && !mayStore);
    if (reads || this.#allowed.tools.has(call.tool)) return undefined;
    return leftOut(
      call,
      'writes',
      `${call.tool} is not marked read-only. If it only reads, add --allow-tool ${call.tool}.`,
    );
  }
}

/** A server has said nothing about a tool that it does not list, so it is not sent the call. */
function senderTo({ source, tools }: Server): Sides['legacy'] {
  return async (call, signal) =>
    tools.some(({ name }) => name === call.tool)
      ? source.callTool(call, { signal })
      : failure(new CutoverError('upstream_error', `The server has no tool ${call.tool}.`, 'It is not in its list.'));
}

function isSql(value: unknown): value is string {
  try {
    return typeof value === 'string' && parseStatements(value).length > 0;
  } catch (error) {
    // What is too large to parse may be SQL.
    return error instanceof CutoverError && error.code === 'too_large';
  }
}
