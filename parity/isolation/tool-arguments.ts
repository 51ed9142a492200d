import type { Tool } from '../../unified-server/mcp/tool-source.ts';
import type { Place } from './subject.ts';

/** The part of JSON Schema that it takes to make up a valid value. */
interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  enum?: unknown[];
  examples?: unknown[];
  const?: unknown;
  default?: unknown;
  minimum?: number;
  exclusiveMinimum?: number;
  minItems?: number;
  minLength?: number;
  maxLength?: number;
}

/** Names nothing, so that a tool which wrongly runs has nothing to act on. */
const NO_SUCH_NAME = 'cutover_isolation_probe';

/** Each argument by which a tool can be pointed at a product, as a path. A tool that compares two has two. */
export function targetSlots(tool: Tool, names: Place): string[] {
  const within = ({ properties = {} }: Schema, path: string): string[] =>
    Object.entries(properties).flatMap(([key, schema]) =>
      choosesProduct(key, names) ? [`${path}/${key}`] : within(schema, `${path}/${key}`),
    );
  return within(tool.inputSchema as Schema, '');
}

/** The fewest arguments that fit a tool's schema, with each slot pointed where `targetAt` says. */
export function argumentsFor(tool: Tool, names: Place, targetAt: (slot: string) => Place): Record<string, unknown> {
  const slots = targetSlots(tool, names);

  function objectFor({ properties = {}, required = [] }: Schema, path: string): Record<string, unknown> {
    const made: Record<string, unknown> = {};
    for (const [key, schema] of Object.entries(properties)) {
      const at = `${path}/${key}`;
      if (slots.includes(at)) {
        const { product, instance } = targetAt(at);
        made[key] = product;
        const partner = Object.keys(properties).find((other) => other.toLowerCase() === instanceKey(key, names));
        if (partner) made[partner] = instance;
      } else if (required.includes(key) || slots.some((slot) => slot.startsWith(`${at}/`))) {
        made[key] ??= valueFor(schema, key, at);
      }
    }
    return made;
  }

  function valueFor(schema: Schema, key: string, path: string): unknown {
    const given = schema.const ?? schema.default ?? schema.enum?.[0] ?? schema.examples?.[0];
    if (given !== undefined) return given;
    const [choice] = schema.anyOf ?? schema.oneOf ?? [];
    if (choice) return valueFor(choice, key, path);
    switch ([schema.type].flat()[0]) {
      case 'object':
        return objectFor(schema, path);
      case 'array':
        return Array.from({ length: schema.minItems ?? 0 }, () => valueFor(schema.items ?? {}, key, `${path}/*`));
      case 'integer':
      case 'number':
        return Math.max(schema.minimum ?? 1, (schema.exclusiveMinimum ?? 0) + 1);
      case 'boolean':
        return false;
      default:
        return key === 'sql' ? 'select 1' : NO_SUCH_NAME.padEnd(schema.minLength ?? 0, '_').slice(0, schema.maxLength);
    }
  }

  return objectFor(tool.inputSchema as Schema, '');
}

function choosesProduct(key: string, names: Place): boolean {
  return key === names.product || key.toLowerCase().endsWith('product') || endsInWord(key, names.product);
}

/** As `otherProduto` and `other_produto` end in `produto`. */
function endsInWord(key: string, word: string): boolean {
  return key.endsWith(`_${word}`) || key.endsWith(word.charAt(0).toUpperCase() + word.slice(1));
}

function instanceKey(productKey: string, names: Place): string {
  const renamed = productKey === names.product || endsInWord(productKey, names.product);
  const { product, instance } = renamed ? names : { product: 'product', instance: 'instance' };
  return (productKey.slice(0, -product.length) + instance).toLowerCase();
}
