import { z } from 'zod';
import { CutoverError, issueText } from '../../core/errors.ts';
import type { Tool, ToolCall } from '../mcp/tool-source.ts';
import type { ArgumentNames } from './argument-names.ts';
import type { BuiltInTool } from './tool.ts';

/** A tool's arguments, with the two that choose a database. An unknown one is refused. */
export function inputOf(tool: BuiltInTool, names: ArgumentNames, defaultProduct?: string): z.ZodObject {
  if (tool.effect === 'server') return z.strictObject(tool.input ?? {});
  const taken = Object.values(names).find((name) => Object.hasOwn(tool.input ?? {}, name));
  if (taken) {
    throw new CutoverError(
      'invalid_file',
      `argumentNames: ${tool.name} already has an argument "${taken}".`,
      'Choose another name.',
    );
  }
  return z.strictObject({
    [names.product]: defaultProduct === undefined ? z.string() : z.string().default(defaultProduct),
    [names.instance]: z.string().optional(),
    ...tool.input,
  });
}

/** A tool as `tools/list` shows it. Its hints follow from its effect. */
export function publish(tool: BuiltInTool, input: z.ZodObject): Tool {
  const reads = tool.effect === 'read' || tool.effect === 'server';
  const meta = {
    ...(tool.volatile && { 'cutover/volatile': tool.volatile }),
    ...(tool.effect === 'admin' && { 'cutover/scope': 'admin' }),
  };
  return {
    name: tool.name,
    description: tool.description,
    inputSchema: schemaOf(input),
    annotations: reads ? { readOnlyHint: true } : { readOnlyHint: false, destructiveHint: true },
    ...(Object.keys(meta).length > 0 && { _meta: meta }),
  };
}

export function parseArguments<Input extends z.ZodObject>(input: Input, call: ToolCall): z.output<Input> {
  const parsed = input.safeParse(call.arguments);
  if (parsed.success) return parsed.data;
  const hint = `${call.tool} takes: ${Object.keys(input.shape).join(', ') || 'no arguments'}.`;
  throw new CutoverError('invalid_arguments', problemsIn(parsed.error).slice(0, 1000), hint);
}

export function problemsIn({ issues }: z.ZodError): string {
  return issues.map(issueText).join('; ');
}

export function schemaOf(input: z.ZodObject): Tool['inputSchema'] {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, {
    io: 'input',
    // These bounds say only "an integer", and every client would pay for them in tokens.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return inputSchema as Tool['inputSchema'];
}
