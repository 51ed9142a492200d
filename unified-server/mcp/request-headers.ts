import { asText, isObject } from '../../core/json.ts';
import type { Message } from './wire.ts';

/** The parameter that a 2026 request repeats in `Mcp-Name`. */
const NAMED_BY: Record<string, string> = { 'tools/call': 'name', 'prompts/get': 'name', 'resources/read': 'uri' };
const ENCODED = /^=\?base64\?(.*)\?=$/;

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
