import { randomUUID } from 'node:crypto';
import { stringifyJson } from '../../core/json.ts';

const PLACEHOLDER = randomUUID();
const written = new WeakMap<object, Buffer>();

/** A message as JSON. A frozen list of tools in it is written only once: that was most of the cost of `tools/list`. */
export function piecesOf(message: unknown): (string | Buffer)[] {
  const { result } = (message ?? {}) as { result?: { tools?: unknown } };
  const tools = result?.tools;
  if (!Array.isArray(tools) || !Object.isFrozen(tools)) return [stringifyJson(message)];
  const list = written.get(tools) ?? Buffer.from(stringifyJson(tools));
  written.set(tools, list);
  const frame = stringifyJson({ ...(message as object), result: { ...result, tools: PLACEHOLDER } });
  const [before = '', after = ''] = frame.split(`"${PLACEHOLDER}"`);
  return [before, list, after];
}
