import {
  classifyInboundRequest,
  isJSONRPCRequest,
  type JSONRPCRequest,
  PROTOCOL_VERSION_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { isObject } from '../../core/json.ts';
import { MODERN_REVISION } from './message.ts';
import { headersAgree } from './request-headers.ts';

/** The values of `Mcp-Protocol-Version`, `Mcp-Method` and `Mcp-Name`. */
export interface Routing {
  revision?: string;
  method?: string;
  name?: string;
}

/**
 * The generation of a request whose headers and body plainly agree. Nothing for any other message, which `classify`
 * must look at. That first tries each body as an answer, and the garbage of a failed try slows the whole server.
 */
export function plainGeneration(body: unknown, { revision, method, name }: Routing): 'legacy' | 'modern' | undefined {
  if (!isObject(body) || !('method' in body && 'id' in body) || !isJSONRPCRequest(body)) return undefined;
  const claimed = (body as JSONRPCRequest).params?._meta?.[PROTOCOL_VERSION_META_KEY];
  if (claimed === undefined) return isLegacy(revision) ? 'legacy' : undefined;
  return claimed === MODERN_REVISION && revision === claimed && headersAgree(body, method, name) ? 'modern' : undefined;
}

export function isLegacy(revision: string | undefined): boolean {
  return revision === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(revision);
}

export function classify(
  body: unknown,
  { revision, method, name }: Routing,
): ReturnType<typeof classifyInboundRequest> {
  const headers = { protocolVersionHeader: revision, mcpMethodHeader: method, mcpNameHeader: name };
  return classifyInboundRequest({ httpMethod: 'POST', ...headers, body });
}
