import { version } from '../../core/build.ts';
import { digestOfText } from '../../core/digest.ts';
import { errorCodes } from '../../core/errors.ts';
import type { Tool } from '../mcp/tool-source.ts';
import { embedSchema } from './embedded-schema.ts';

const SCHEMAS = '#/components/schemas/';

const result = {
  type: 'object',
  description: 'The result of the call, as MCP has it.',
  properties: {
    content: {
      type: 'array',
      items: { type: 'object', required: ['type'], properties: { type: { type: 'string' }, text: { type: 'string' } } },
    },
  },
};

const failure = {
  type: 'object',
  required: ['code', 'message', 'hint'],
  properties: {
    code: { type: 'string', enum: Object.keys(errorCodes) },
    message: { type: 'string' },
    hint: { type: 'string' },
    result: { $ref: `${SCHEMAS}Result` },
    data: { description: "What another server's protocol error carried." },
  },
};

/** Describes `tools` as operations below `url`, in OpenAPI 3.1. */
export function openApiOf(title: string, url: string, tools: readonly Tool[]): object {
  const schemas: Record<string, unknown> = { Result: result, Failure: failure };
  const component = (key: string, schema: unknown): object => {
    schemas[key] = embedSchema(schema, SCHEMAS + key);
    return { $ref: SCHEMAS + key };
  };

  const paths = tools.map(({ name, title: summary, description, inputSchema, outputSchema, annotations }) => {
    const key = /^[\w.-]+$/.test(name) ? name : `tool-${digestOfText(name)}`;
    const structured = outputSchema && { properties: { structuredContent: component(`${key}.output`, outputSchema) } };
    const answer = { $ref: `${SCHEMAS}Result` };
    const post = {
      operationId: name,
      summary: textOf(summary ?? annotations?.title),
      description: textOf(description),
      'x-mcp-annotations': annotations,
      requestBody: { required: true, content: json(component(`${key}.input`, inputSchema ?? { type: 'object' })) },
      responses: {
        200: {
          description: 'The call succeeded.',
          content: json(structured ? { allOf: [answer, structured] } : answer),
        },
        default: { $ref: '#/components/responses/Failure' },
      },
    };
    return [`/tools/${encodeURIComponent(Buffer.from(name).toString())}`, { post }];
  });

  return {
    openapi: '3.1.0',
    info: { title, version },
    servers: [{ url }],
    security: [{ bearer: [] }],
    paths: Object.fromEntries(paths),
    components: {
      schemas,
      responses: {
        Failure: { description: 'The call was refused, or failed.', content: json({ $ref: `${SCHEMAS}Failure` }) },
      },
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
    },
  };
}

function json(schema: object): object {
  return { 'application/json': { schema } };
}

/** Other servers' lists pass unchecked, and some have `null` where a text is missing. */
function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}
