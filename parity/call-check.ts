import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { REDACTED } from '../core/secrets.ts';
import type { Tool, ToolCall } from '../unified-server/mcp/tool-source.ts';

export interface RecordedCall extends ToolCall {
  redacted?: true;
}

export interface Problem {
  code: 'unknown_tool' | 'invalid_arguments';
  /** Names arguments, and never holds their values. */
  message: string;
}

type Validator = ReturnType<AjvJsonSchemaValidator['getValidator']>;

/** Says whether calls are valid for a list of tools, one call at a time. */
export class CallCheck {
  readonly tools: ReadonlyMap<string, Tool>;
  readonly #validators = new Map<string, Validator>();
  readonly #ajv = new AjvJsonSchemaValidator();

  constructor(tools: readonly Tool[]) {
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  problemOf(call: RecordedCall): Problem | undefined {
    const schema = this.tools.get(call.tool)?.inputSchema;
    if (!schema) return { code: 'unknown_tool', message: 'no such tool' };
    const { properties = {}, additionalProperties } = schema;
    const names = Object.keys(call.arguments);
    const stranger = additionalProperties === false && names.find((name) => !Object.hasOwn(properties, name));
    if (stranger) return { code: 'invalid_arguments', message: `no argument "${stranger}"` };

    // What was hidden cannot be judged, but all that is beside it can.
    const hidden = call.redacted ? names.filter((name) => JSON.stringify(call.arguments[name]).includes(REDACTED)) : [];
    const key = JSON.stringify([call.tool, hidden]);
    let validate = this.#validators.get(key);
    if (!validate) {
      const anything = Object.fromEntries(hidden.map((name) => [name, {}]));
      validate = this.#ajv.getValidator({
        ...schema,
        $id: undefined,
        properties: { ...properties, ...anything },
      } as never);
      this.#validators.set(key, validate);
    }
    // A schema knows an exact number only as a plain one.
    const { valid, errorMessage = '' } = validate(JSON.parse(JSON.stringify(call.arguments)));
    return valid ? undefined : { code: 'invalid_arguments', message: errorMessage.replace(/(^|, )data[/ ]/g, '$1') };
  }
}
