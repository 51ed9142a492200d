import { isObject } from '../core/json.ts';
import type { Tool } from '../unified-server/mcp/tool-source.ts';

export interface ArgumentChange {
  argument: string;
  kind: 'missing' | 'required' | 'retyped';
  /** No call that fits legacy's schema gets past it. */
  unavoidable: boolean;
  message: string;
}

/** The ways in which a call that fits legacy's input schema may not fit ours. */
export function changesBetween(legacy: Tool | undefined, ours: Tool | undefined): ArgumentChange[] {
  if (!legacy || !ours) return [];
  const before = new Map(Object.entries(legacy.inputSchema?.properties ?? {}));
  const after = new Map(Object.entries(ours.inputSchema.properties ?? {}));
  const wasRequired = new Set(legacy.inputSchema?.required);
  const changes: ArgumentChange[] = [];

  for (const [argument, schema] of before) {
    const always = wasRequired.has(argument);
    if (!after.has(argument)) {
      changes.push({ argument, kind: 'missing', unavoidable: always, message: `no argument "${argument}"` });
      continue;
    }
    const [was, is] = [typesOf(schema), typesOf(after.get(argument))];
    if (!was || !is || was.every((type) => is.includes(type) || (type === 'integer' && is.includes('number'))))
      continue;
    const overlaps = was.some((type) => is.some((other) => widened(other) === widened(type)));
    const message = `"${argument}" was ${was.join(' or ')}, and is ${is.join(' or ')}`;
    changes.push({ argument, kind: 'retyped', unavoidable: always && !overlaps, message });
  }
  for (const argument of ours.inputSchema.required ?? []) {
    if (wasRequired.has(argument)) continue;
    const message = `"${argument}" is newly required`;
    changes.push({ argument, kind: 'required', unavoidable: !before.has(argument), message });
  }
  return changes;
}

function widened(type: string): string {
  return type === 'integer' ? 'number' : type;
}

/** Nothing where the schema does not say. */
function typesOf(schema: unknown): string[] | undefined {
  if (!isObject(schema)) return undefined;
  if (schema.type !== undefined) return [schema.type].flat().map(String);
  const choices = schema.anyOf ?? schema.oneOf;
  if (!Array.isArray(choices)) return undefined;
  const types = choices.map(typesOf);
  return types.includes(undefined) ? undefined : (types.flat() as string[]);
}
