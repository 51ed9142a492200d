import { unescape as unescapeUrl } from 'node:querystring';
import { ROOT_ENDPOINT } from '../access/principal.ts';

/** The segment below an endpoint at which clients of legacy SSE look for it. */
const LEGACY_SSE = 'sse';

/** The segment below an endpoint at which REST calls its tools. */
export const REST_CALLS = 'tools';

export function pathOf(endpoint: string): string {
  if (endpoint === ROOT_ENDPOINT) return '/mcp';
  return endpoint.startsWith('legacy/') ? `/${endpoint}/mcp` : `/mcp/${endpoint}`;
}

function endpointAt(url: string): string | undefined {
  const found = /^\/(?:mcp(?:\/([^/?]+))?|(legacy\/[^/?]+)\/mcp)\/?(?:\?|$)/.exec(url);
  // A name holds no slash, so an encoded one must not lead from one form of path to the other.
  return found && !/%2f/i.test(found[0]) ? unescapeUrl(found[1] ?? found[2] ?? ROOT_ENDPOINT) : undefined;
}

/** Where the further paths of an endpoint start. No endpoint can be named `-`. */
export function pathBelow(endpoint: string): string {
  return endpoint === ROOT_ENDPOINT ? '/mcp/-' : pathOf(endpoint);
}

export interface Route<Serve> {
  endpoint?: string;
  serve?: Serve;
  rest: string[];
  /** The one that a REST call names. */
  tool?: string;
}

/** `below` has what serves each first segment after an endpoint's path. */
export function routeOf<Serve>(url: string, below?: ReadonlyMap<string, Serve>): Route<Serve> {
  const endpoint = endpointAt(url);
  if (endpoint !== undefined) return { endpoint, rest: [] };
  const [, base = '', first = '', rest = ''] =
    /^(\/mcp\/[^/?]+|\/legacy\/[^/?]+\/mcp)\/([^/?]+)([^?]*)/.exec(url) ?? [];
  const serve = below?.get(first);
  if (!serve && !(first === LEGACY_SSE && rest === '')) return { rest: [] };
  const [, ...segments] = rest.split('/').map((segment) => unescapeUrl(segment));
  return {
    endpoint: base === pathBelow(ROOT_ENDPOINT) ? ROOT_ENDPOINT : endpointAt(base),
    serve,
    rest: segments,
    tool: first === REST_CALLS ? segments[0] : undefined,
  };
}
