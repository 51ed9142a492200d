import type { Tool, ToolCall } from '../../unified-server/mcp/tool-source.ts';
import { CallCheck } from '../call-check.ts';
import { type Finding, leftOut } from '../replay.ts';
import type { Sides } from '../trial.ts';

const PROBE = { sql: 'select $1', params: [1] };

/** Legacy's counterpart of one of our tools, and what it calls each argument. */
interface Counterpart {
  tool: string;
  names: ReadonlyMap<string, string | undefined>;
}

/** By old name: the tool of ours that it is, and our name for each argument that differs. */
type Renamed = Record<string, { tool?: string; arguments: Record<string, string> }>;

/** Turns a call of one of our own tools into the call that a caller of the legacy server would make. */
export class Translation {
  readonly #legacy: CallCheck;
  readonly #counterparts = new Map<string, Counterpart>();

  constructor(legacy: readonly Tool[], { format, offered }: Pick<Sides, 'format' | 'offered'>, renamed: Renamed = {}) {
    const shared = legacy.filter(({ name }) => offered.tools.has(name));
    this.#legacy = new CallCheck(shared);
    // The format knows which arguments hold a statement, so it is asked about each.
    const [query] = shared.flatMap(({ name: tool, inputSchema }): Counterpart[] => {
      const names = Object.keys(inputSchema.properties ?? {});
      const sql = names.find((name) => format.statementOf({ tool, arguments: { [name]: PROBE.sql } })?.returnsRows);
      if (sql === undefined) return [];
      const params = names.find(
        (name) => format.statementOf({ tool, arguments: { [sql]: PROBE.sql, [name]: PROBE.params } })?.params.length,
      );
      return [{ tool, names: new Map(Object.entries({ sql, params })) }];
    });
    if (query) this.#counterparts.set('query', query);
    for (const [old, { tool = old, arguments: names }] of Object.entries(renamed)) {
      const oldNames = new Map(Object.entries(names).map(([name, ours]) => [ours, name]));
      if (this.#legacy.tools.has(old)) this.#counterparts.set(tool, { tool: old, names: oldNames });
      // Our tool of that name is another one.
      if (tool !== old && !this.#counterparts.has(old)) this.#counterparts.set(old, { tool: '', names: new Map() });
    }
  }

  /** The call for legacy, or why there is none. */
  of(call: ToolCall): { call: ToolCall; settled?: Finding } {
    const { tool, names } = this.#counterparts.get(call.tool) ?? { tool: call.tool, names: undefined };
    const schema = this.#legacy.tools.get(tool)?.inputSchema;
    if (!schema) return { call, settled: leftOut(call, 'no_legacy_tool', `Legacy has no tool for ${call.tool}.`) };

    const given = Object.entries(call.arguments)
      .filter(([name, value]) => !(name === 'params' && Array.isArray(value) && value.length === 0))
      .map(([name, value]) => [names?.get(name) ?? name, value] as const);
    const translated = { ...call, tool, arguments: Object.fromEntries(given) };
    // A server that ignores an argument answers another question.
    const stranger = given.find(([name]) => !Object.hasOwn(schema.properties ?? {}, name));
    const problem = stranger ? `no argument "${stranger[0]}"` : this.#legacy.problemOf(translated)?.message;
    if (problem === undefined) return { call: translated };
    return { call, settled: leftOut(call, 'no_legacy_argument', `Legacy's ${tool} cannot take it: ${problem}.`) };
  }
}
