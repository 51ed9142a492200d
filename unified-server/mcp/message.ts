import { type JSONRPCErrorResponse, ProtocolErrorCode, type RequestId } from '@modelcontextprotocol/server';
import { type CutoverError, messageOf } from '../../core/errors.ts';
import { ExactNumber, isObject, nestsDeeperThan, parseJson, TooDeepError } from '../../core/json.ts';

/** The revision that replaced `initialize` and sessions with an envelope on each request. */
export const MODERN_REVISION = '2026-07-28';

/** JSON-RPC's code for an error that it leaves to the server to define. */
export const SERVER_ERROR = -32000;

export const MAX_REQUEST_BYTES = 16 * 1024 * 1024;
export const MAX_REQUEST_DEPTH = 200;
export const MAX_BATCH = 100;

export function errorResponse(code: number, message: string, id?: RequestId, data?: unknown): JSONRPCErrorResponse {
  // JSON-RPC answers a request whose id cannot be read with a null one.
  return { jsonrpc: '2.0', id: id ?? (null as unknown as RequestId), error: { code, message, data } };
}

export function refusalOf(error: CutoverError, id?: RequestId): JSONRPCErrorResponse {
  return errorResponse(SERVER_ERROR, `${error.message} ${error.hint}`, id, error);
}

export function tooLarge(limit: number, id?: RequestId): JSONRPCErrorResponse {
  return errorResponse(ProtocolErrorCode.InvalidRequest, `The message is larger than the limit of ${limit} bytes.`, id);
}

function tooDeep(limit: number, id?: RequestId): JSONRPCErrorResponse {
  const reason = `The message nests deeper than the limit of ${limit} levels.`;
  return errorResponse(ProtocolErrorCode.InvalidRequest, reason, id);
}

export function idOf(message: unknown): RequestId | undefined {
  const id = (message as { id?: unknown } | null)?.id;
  return typeof id === 'string' || typeof id === 'number' ? id : undefined;
}

const ID = String.raw`"id"\s*:\s*(\d{1,15}|"[\w.:-]*")\s*`;
const SIMPLE_MEMBER = String.raw`"\w+"\s*:\s*"[\w./]*"\s*`;
const LEADING_ID = new RegExp(String.raw`^\s*\{\s*(?:${SIMPLE_MEMBER},\s*)*${ID},`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}(?:,\s*${SIMPLE_MEMBER})*\}\s*$`);

/** How much of each end `idAtEdges` needs. */
export const EDGE_LENGTH = 256;

/** The id of a message too large to parse, from its first and last characters. */
export function idAtEdges(head: string, tail: string): RequestId | undefined {
  const written = (LEADING_ID.exec(head) ?? TRAILING_ID.exec(tail))?.[1];
  return written?.startsWith('"') ? written.slice(1, -1) : written && Number(written);
}

/** Parses a message without rounding its numbers, or says why it is refused. */
export function decodeMessage(
  text: string,
  maxDepth: number,
): { message: unknown } | { refusal: JSONRPCErrorResponse } {
  let message: unknown;
  try {
    message = parseJson(text);
  } catch (error) {
    if (error instanceof TooDeepError) return { refusal: tooDeep(maxDepth, idOf(error.rounded)) };
    // V8 quotes the text around the fault, which may hold a secret.
    const reason = messageOf(error).replace(/, (\.\.\.)?".*/s, '');
    return { refusal: errorResponse(ProtocolErrorCode.ParseError, `The message is not valid JSON: ${reason}`) };
  }
  if (text.length > 2 * maxDepth && nestsDeeperThan(message, maxDepth))
    return { refusal: tooDeep(maxDepth, idOf(message)) };
  if (Array.isArray(message)) message.forEach(exposeNumbers);
  else exposeNumbers(message);
  return { message };
}

/** The SDK's schemas take an `ExactNumber` for an object. Where one is due, they are shown a number, which they refuse. */
function exposeNumbers(message: unknown): void {
  if (!isObject(message)) return;
  const { params } = message;
  if (params instanceof ExactNumber) message.params = 0;
  else if (isObject(params) && params._meta instanceof ExactNumber) params._meta = 0;
}
