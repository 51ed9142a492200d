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

/** All that a server lists, as it sent it. A change makes a new one, so that what was derived from it can tell. */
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
