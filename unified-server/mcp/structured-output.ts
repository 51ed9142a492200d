import { isObject } from '../../core/json.ts';
import type { CallToolResult, Tool } from './tool-source.ts';

/** In 2025 structured output is an object, so the SDK lists any other schema as the property `result` of one. */
const isWrapped = (schema: Tool['outputSchema']): boolean => isObject(schema) && schema.type !== 'object';

/** The SDK copies a schema that it wraps, and would make an `ExactNumber` an object. A client then refuses the whole list. */
export function toolsFor2025(tools: Tool[]): Tool[] {
  if (!tools.some(({ outputSchema }) => isWrapped(outputSchema))) return tools;
  return tools.map((tool) =>
    isWrapped(tool.outputSchema) ? { ...tool, outputSchema: JSON.parse(JSON.stringify(tool.outputSchema)) } : tool,
  );
}

/** Wraps the value as its schema was. The SDK's `projectCallToolResult` does too, but knows no `ExactNumber`. */
export function resultFor2025(result: CallToolResult, schema: Tool['outputSchema']): CallToolResult {
  const value = result.structuredContent;
  if (value === undefined || (isObject(value) && !isWrapped(schema))) return result;
  return { ...result, structuredContent: { result: value } };
}
