import { CutoverError } from '../../core/errors.ts';
import { tableOfColumns } from '../../parity/format.ts';
import { type Answer, failure, type Tool, type ToolCall } from '../../unified-server/mcp/tool-source.ts';
import { groups } from '../../unified-server/tools/groups.ts';
import type { Mapping, RowShape } from '../mapping.ts';
import { defaultPreset } from './default.ts';
import { driverOf, readRows, writeRows } from './mapped-rows.ts';
import { jsonOf, type TypedRows } from './our-tools.ts';
import type { Preset } from './preset.ts';

/** An old tool: which of ours answers it, and our name for each argument that it takes. */
interface Alias {
  tool: string;
  arguments: ReadonlyMap<string, string>;
}

/** Every name that the shim offers. One of ours that is mapped to is offered only under its old names. */
function aliasesOf(shim: string, { tools }: Mapping): Map<string, Alias> {
  const ours = new Map(Object.values(groups).flatMap((group) => group.map(({ name, input }) => [name, input ?? {}])));
  const aliases = new Map<string, Alias>();

  function add(old: string, tool: string, renamed: Record<string, string>): void {
    const mistake = (key: string, problem: string, hint: string): CutoverError =>
      new CutoverError('invalid_file', `legacy.${shim}.mapping.tools.${old}.${key}: ${problem}.`, hint);
    const input = ours.get(tool);
    if (!input) throw mistake('tool', `we have no tool "${tool}"`, `Choose one of: ${[...ours.keys()].join(', ')}.`);
    const takes = Object.keys(input);
    const hint = `Write each as \`old name: ours\`. ${tool} takes: ${takes.join(', ') || 'no arguments'}.`;
    const names = new Map<string, string>();
    for (const [name, ourName] of Object.entries(renamed)) {
      if (!takes.includes(ourName)) throw mistake(`arguments.${name}`, `${tool} has no argument "${ourName}"`, hint);
      if ([...names.values()].includes(ourName))
        throw mistake(`arguments.${name}`, `"${ourName}" is mapped twice`, hint);
      names.set(name, ourName);
    }
    for (const kept of takes.filter((name) => !Object.values(renamed).includes(name))) {
      if (names.has(kept)) throw mistake(`arguments.${kept}`, `this hides our own "${kept}", so rename that too`, hint);
      names.set(kept, kept);
    }
    aliases.set(old, { tool, arguments: names });
  }

  for (const [old, { tool = old, arguments: renamed }] of Object.entries(tools)) add(old, tool, renamed);
  const mapped = new Set([...aliases.values()].map(({ tool }) => tool));
  for (const name of ours.keys()) if (!mapped.has(name) && !aliases.has(name)) add(name, name, {});
  return aliases;
}

function listingOf(tool: Tool, name: string, alias: Alias): Tool {
  const oldNames = new Map([...alias.arguments].map(([old, ourName]) => [ourName, old]));
  const oldName = (ourName: string): string => oldNames.get(ourName) ?? ourName;
  const { properties = {}, required } = tool.inputSchema;
  const renamed = Object.fromEntries(Object.entries(properties).map(([key, schema]) => [oldName(key), schema]));
  return { ...tool, name, inputSchema: { ...tool.inputSchema, properties: renamed, required: required?.map(oldName) } };
}

function ourCall({ arguments: given }: ToolCall, alias: Alias): ToolCall {
  const known = [...alias.arguments].filter(([old]) => Object.hasOwn(given, old));
  return { tool: alias.tool, arguments: Object.fromEntries(known.map(([old, ourName]) => [ourName, given[old]])) };
}

function reshaped(answer: Answer, shape: RowShape | undefined): Answer {
  if (!shape || answer.outcome !== 'ok') return answer;
  try {
    const json = jsonOf(answer);
    return tableOfColumns(json) ? { ...answer, ...writeRows(json as TypedRows, shape) } : answer;
  } catch (thrown) {
    return failure(thrown);
  }
}

/** An in-house server, as its entry describes it. A name that we do not have is refused here, at the start. */
export function mappedPreset(shim: string, mapping: Mapping): Preset {
  const aliases = aliasesOf(shim, mapping);
  const { rows } = mapping;
  return {
    statementOf(call) {
      const alias = aliases.get(call.tool);
      return defaultPreset.statementOf(alias ? ourCall(call, alias) : call);
    },
    tableOf: (json) => (rows ? readRows(json, rows) : tableOfColumns(json)),
    losses: driverOf(rows)?.losses,
    present: (pinned) => ({
      async listTools(context) {
        const tools = new Map((await pinned.listTools(context)).map((tool) => [tool.name, tool]));
        return [...aliases].flatMap(([name, alias]) => {
          const tool = tools.get(alias.tool);
          return tool ? listingOf(tool, name, alias) : [];
        });
      },
      async callTool(call, context) {
        const alias = aliases.get(call.tool);
        if (!alias)
          return failure(
            new CutoverError('unknown_tool', `No tool is named "${call.tool}".`, '`tools/list` shows them.'),
          );
        const stranger = Object.keys(call.arguments).find((name) => !alias.arguments.has(name));
        if (stranger === undefined) return reshaped(await pinned.callTool(ourCall(call, alias), context), rows);
        const hint = `${call.tool} takes: ${[...alias.arguments.keys()].join(', ') || 'no arguments'}.`;
        return failure(new CutoverError('invalid_arguments', `There is no argument "${stranger}" here.`, hint));
      },
    }),
  };
}
