import { asText, isObject } from '../../core/json.ts';
import type { Message } from './wire.ts';

/** The parameter that a 2026 request repeats in `Mcp-Name`. */
const NAMED_BY: Record<string, string> = { 'tools/call': 'name', 'prompts/get': 'name', 'resources/read': 'uri' };
const ENCODED = /^=\?base64\?(.*)\?=$/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: unknown[] = ['string', 'integer', 'boolean'];
/** Keywords of JSON Schema whose values are not schemas themselves. */
const HOLDS_DATA = ['const', 'default', 'enum', 'examples'];
const HOLDS_NAMES = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];

function encode(value: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(value) && !ENCODED.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}

/** The headers by which a 2026 request can be routed without reading its body. */
export function standardHeaders({ method = '', params }: Message): Record<string, string> {
  const key = NAMED_BY[method];
  return key ? { 'mcp-method': method, 'mcp-name': encode(asText(params?.[key])) } : { 'mcp-method': method };
}

/** Whether these values of `Mcp-Method` and `Mcp-Name` say what the body does. */
export function headersAgree(message: Message, method: string | undefined, name: string | undefined): boolean {
  if (method === undefined || method !== message.method) return false;
  const key = NAMED_BY[method];
  if (!key) return true;
  const encoded = name?.match(ENCODED)?.[1];
  return (encoded === undefined ? name : Buffer.from(encoded, 'base64').toString()) === message.params?.[key];
}

/** The arguments that a tool's schema asks, with `x-mcp-header`, to have repeated in headers. */
export function argumentHeaders(schema: unknown, value: unknown): Record<string, string> {
  if (!isObject(schema) || value === undefined || value === null) return {};
  const { 'x-mcp-header': name, properties } = schema;
  if (!isObject(value)) return typeof name === 'string' ? { [`mcp-param-${name}`]: encode(asText(value)) } : {};
  const members = Object.entries(isObject(properties) ? properties : {});
  return Object.assign({}, ...members.map(([key, member]) => argumentHeaders(member, value[key])));
}

/** Where a tool's input schema has its first `x-mcp-header` that 2026 does not allow, if it has one. */
export function invalidHeaderIn(inputSchema: unknown): string[] | undefined {
  const taken = new Set<string>();
  for (const [path, { 'x-mcp-header': name, type }] of annotated(inputSchema, [])) {
    const isProperty = path.length > 0 && path.every((key, index) => index % 2 === 1 || key === 'properties');
    const isFree = typeof name === 'string' && HEADER_NAME.test(name) && !taken.has(name.toLowerCase());
    if (!isProperty || !isFree || !HEADER_TYPES.includes(type)) return [...path, 'x-mcp-header'];
    taken.add(name.toLowerCase());
  }
  return undefined;
}

function* annotated(schema: unknown, path: string[]): Generator<[string[], Record<string, unknown>]> {
  if (!isObject(schema)) return;
  if ('x-mcp-header' in schema) yield [path, schema];
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLDS_DATA.includes(keyword)) continue;
    if (!Array.isArray(value) && !HOLDS_NAMES.includes(keyword)) yield* annotated(value, [...path, keyword]);
    else for (const [key, member] of Object.entries(value ?? {})) yield* annotated(member, [...path, keyword, key]);
  }
}
