import { randomUUID } from 'node:crypto';

const PLACEHOLDER = randomUUID();
const written = new WeakMap<object, Buffer>();

/** A message as JSON. A frozen list of tools in it is written only once: that was most of the cost of `tools/list`. */
export function piecesOf(message: unknown): (string | Buffer)[] {
  const { result } = (message ?? {}) as { result?: { tools?: unknown } };
  const tools = result?.tools;
  if (!Array.isArray(tools) || !Object.isFrozen(tools)) return [JSON.stringify(message)];
  const list = written.get(tools) ?? Buffer.from(JSON.stringify(tools));
  written.set(tools, list);
  const frame = JSON.stringify({ ...(message as object), result: { ...result, tools: PLACEHOLDER } });
  const [before = '', after = ''] = frame.split(`"${PLACEHOLDER}"`);
  return [before, list, after];
}
