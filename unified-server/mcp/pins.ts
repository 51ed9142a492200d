import { CutoverError } from '../../core/errors.ts';
import type { Tool, ToolCall } from './tool-source.ts';

/** A tool as its callers see it once these arguments have fixed values. */
export function withoutArguments(tool: Tool, pinned: readonly string[]): Tool {
  if (pinned.length === 0) return tool;
  const { properties = {}, required } = tool.inputSchema;
  const isFree = (name: string): boolean => !pinned.includes(name);
  const free = Object.fromEntries(Object.entries(properties).filter(([name]) => isFree(name)));
  return { ...tool, inputSchema: { ...tool.inputSchema, properties: free, required: required?.filter(isFree) } };
}

/** Overwriting the caller's value would answer another question than the one asked. */
export function refusePinned(call: ToolCall, pinned: readonly string[]): void {
  const passed = pinned.find((name) => Object.hasOwn(call.arguments, name));
  if (passed === undefined) return;
  throw new CutoverError(
    'invalid_arguments',
    `There is no argument "${passed}" here.`,
    'Its value is fixed. Leave it out.',
  );
}
