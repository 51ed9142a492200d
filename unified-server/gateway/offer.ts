import { specTypeSchemas } from '@modelcontextprotocol/server';
import { asText } from '../../core/json.ts';
import { invalidHeaderIn } from '../mcp/request-headers.ts';
import type { Tool } from '../mcp/tool-source.ts';

export interface Prompt {
  name: string;
}

export interface Resource {
  uri: string;
}

export interface Template {
  uriTemplate: string;
}

/** All that a server lists that is valid, as it sent it. A change makes a new one, so that what was derived from it can tell. */
export interface Offer {
  tools: readonly Tool[];
  prompts: readonly Prompt[];
  resources: readonly Resource[];
  resourceTemplates: readonly Template[];
}

/** The method that lists each part of an offer. */
export const LISTINGS = {
  tools: 'tools/list',
  prompts: 'prompts/list',
  resources: 'resources/list',
  resourceTemplates: 'resources/templates/list',
} as const satisfies Record<keyof Offer, string>;

export const NOTHING: Offer = { tools: [], prompts: [], resources: [], resourceTemplates: [] };

const TYPES = {
  tools: 'Tool',
  prompts: 'Prompt',
  resources: 'Resource',
  resourceTemplates: 'ResourceTemplate',
} as const;

/**
 * A list's valid items, and the name and faulty field of each other. The SDK's clients refuse a whole list for one bad
 * item, so one server could otherwise hide all of an endpoint's.
 */
export function sifted(
  kind: keyof Offer,
  items: readonly unknown[],
  withHeaders: boolean,
): { valid: unknown[]; invalid: string[] } {
  const invalid: string[] = [];
  const valid = items.filter((item) => {
    // As a client reads it: the schemas take no `ExactNumber`.
    const read = JSON.parse(JSON.stringify(item));
    const [issue] = specTypeSchemas[TYPES[kind]]['~standard'].validate(read).issues ?? [];
    const header = withHeaders && kind === 'tools' && invalidHeaderIn(read.inputSchema);
    const field = issue ? (issue.path ?? []) : header && ['inputSchema', ...header];
    if (field) invalid.push(`${asText(read.uri ?? read.uriTemplate ?? read.name)} (${field.join('.')})`);
    return !field;
  });
  return { valid, invalid };
}
