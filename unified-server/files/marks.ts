import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Tool } from '../mcp/tool-source.ts';
import type { Declaration } from './config.ts';

type Direction = 'input' | 'output';
/** A tool's file arguments, by name. */
export type Marks = ReadonlyMap<string, Direction>;

type Schema = Record<string, unknown>;

/** The draft's own mark has no outputs, and does not say that the routes of a Cutover take the bytes. */
const MARK = 'x-cutover-file';
const DRAFT_MARK = 'x-mcp-file';

const AT_GATEWAY = {
  input: {
    keywords: { format: 'uri', [DRAFT_MARK]: { transferModes: ['upload'] }, [MARK]: 'input' },
    note: 'Give the mcp-file: URI of an uploaded file, not a path.',
  },
  output: { keywords: { [MARK]: 'output' }, note: 'Give a file name alone. The file comes back as an mcp-file: URI.' },
};

export function declaredMarks({ inputs, outputs }: Declaration): Marks {
  return new Map<string, Direction>([
    ...inputs.map((name) => [name, 'input'] as const),
    ...outputs.map((name) => [name, 'output'] as const),
  ]);
}

export function marksOf(tool: Tool): Marks {
  return new Map(
    Object.entries(tool?.inputSchema?.properties ?? {}).flatMap(([name, schema]) => {
      const mark = isObject(schema) && (isObject(schema.items) ? schema.items : schema)[MARK];
      return mark === 'input' || mark === 'output' ? [[name, mark] as const] : [];
    }),
  );
}

/** The tool as a gateway lists it. Throws where the marks do not fit it. */
export function marked(tool: Tool, marks: Marks): Tool {
  return rewritten(tool, marks, (direction) => AT_GATEWAY[direction]);
}

/** The tool as `connect` lists it: its file arguments are local paths again. */
export function asLocal(tool: Tool, folders: readonly string[]): Tool {
  const where = folders.length > 0 ? `in ${folders.join(' or ')}` : 'once `cutover connect` has --allow';
  return rewritten(tool, marksOf(tool), (direction) => ({
    keywords: {},
    note: `Give the path of a local file to ${direction === 'input' ? 'read' : 'write'}, ${where}.`,
  }));
}

export function misdeclared(problem: string): CutoverError {
  return new CutoverError(
    'unavailable',
    problem,
    "Correct `files` in the server's entry. Until then it takes no calls.",
  );
}

function rewritten(
  tool: Tool,
  marks: Marks,
  formOf: (direction: Direction) => { keywords: Schema; note: string },
): Tool {
  if (marks.size === 0) return tool;
  const properties: Schema = { ...tool.inputSchema.properties };
  for (const [name, direction] of marks) {
    const schema = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!isObject(schema)) throw misdeclared(`\`files\` names "${name}", which is no argument of ${tool.name}.`);
    const list = choicesOf(schema).find((choice) => isOfType(choice, 'array'));
    if (!mayBeText(list ? (list.items ?? {}) : schema)) {
      throw misdeclared(`\`files\` names "${name}" of ${tool.name}, which is neither a string nor a list of strings.`);
    }
    const { keywords, note } = formOf(direction);
    const own = String(schema.description ?? '').replace(AT_GATEWAY[direction].note, '');
    // A pattern, format or default of the tool's is about paths on its machine, which the caller never sees.
    const one = { type: 'string', ...keywords };
    const shape = list ? { type: 'array', items: one, minItems: list.minItems, maxItems: list.maxItems } : one;
    properties[name] = { ...shape, title: schema.title, description: `${own.trim()} ${note}`.trim() };
  }
  return { ...tool, inputSchema: { ...tool.inputSchema, properties } as Tool['inputSchema'] };
}

function choicesOf(schema: Schema): Schema[] {
  const choices = schema.anyOf ?? schema.oneOf;
  return Array.isArray(choices) ? choices.filter(isObject) : [schema];
}

function isOfType(schema: Schema, type: string): boolean {
  return [schema.type].flat().includes(type);
}

function mayBeText(schema: unknown): boolean {
  return isObject(schema) && choicesOf(schema).some((one) => one.type === undefined || isOfType(one, 'string'));
}
