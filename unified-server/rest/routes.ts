import type { IncomingMessage, ServerResponse } from 'node:http';
import { isJsonContentType, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { cutShort } from '../mcp/drain.ts';
import { headerOf, readBody, sendJson, traceOf } from '../mcp/http-messages.ts';
import type { Admitted, Below } from '../mcp/http-server.ts';
import { decodeMessage, MAX_REQUEST_BYTES, MAX_REQUEST_DEPTH, tooLarge } from '../mcp/message.ts';
import { pathBelow, REST_CALLS } from '../mcp/paths.ts';
import { type Answer, type CallContext, firstText } from '../mcp/tool-source.ts';
import { openApiOf } from './openapi.ts';
import { statuses } from './statuses.ts';

type Reply = [status: number, body: unknown];
type Handler = (admitted: Admitted, context: CallContext, request: IncomingMessage) => Promise<Reply>;

const HINT = "Send the tool's arguments as one JSON object, as `application/json`.";

/** Each endpoint's tools as REST, for `HttpOptions.below`. */
export function restRoutes(publicUrl = ''): [string, Below][] {
  const describe: Handler = async ({ endpoint, source }, context) => {
    const url = publicUrl + encodeURI(pathBelow(endpoint));
    return [200, openApiOf(endpoint ? `Cutover: ${endpoint}` : 'Cutover', url, await source.listTools(context))];
  };
  return [
    ['openapi.json', route('GET', 0, describe)],
    [REST_CALLS, route('POST', 1, call)],
  ];
}

function route(method: string, segments: number, handler: Handler): Below {
  async function reply(request: IncomingMessage, response: ServerResponse, admitted: Admitted): Promise<Reply> {
    const { principal, address, rest, overdue } = admitted;
    if (rest.length !== segments) {
      throw new CutoverError('not_found', 'Nothing is served at this path.', '`openapi.json` lists the paths.');
    }
    if (request.method !== method) {
      response.setHeader('allow', method);
      return [405, new CutoverError('invalid_arguments', `This path takes only ${method}.`, `Send a ${method}.`)];
    }
    const left = new AbortController();
    // An answer cannot be fetched later, so a client that hangs up has cancelled.
    response.once('close', () => response.writableEnded || left.abort());
    const stop = (): void => left.abort();
    overdue.addEventListener('abort', stop);
    const client = headerOf(request, 'user-agent');
    const context = { principal, address, client, signal: left.signal, trace: traceOf(request) };
    const replied = await handler(admitted, context, request).finally(() => overdue.removeEventListener('abort', stop));
    if (overdue.aborted && replied[0] === statuses.cancelled) throw cutShort();
    return replied;
  }

  return async (request, response, admitted) => {
    const [status, body] = await reply(request, response, admitted).catch((thrown): Reply => {
      if (thrown instanceof CutoverError) return [statuses[thrown.code], thrown];
      throw thrown;
    });
    sendJson(response, status, body, { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
  };
}

async function call({ source, rest }: Admitted, context: CallContext, request: IncomingMessage): Promise<Reply> {
  const [tool = ''] = rest;
  const given = await argumentsOf(request);
  if (!Array.isArray(given)) return replyTo(await source.callTool({ tool, arguments: given }, context));
  await source.refused?.({ method: 'tools/call', params: { name: tool } }, context, given[1]);
  return given;
}

async function argumentsOf(request: IncomingMessage): Promise<Record<string, unknown> | [number, CutoverError]> {
  const text = await readBody(request, MAX_REQUEST_BYTES);
  if (text === undefined)
    return [413, new CutoverError('too_large', tooLarge(MAX_REQUEST_BYTES).error.message, 'Send less.')];
  if (text !== '' && !isJsonContentType(headerOf(request, 'content-type'))) {
    return [415, new CutoverError('invalid_arguments', 'The request is not JSON.', HINT)];
  }
  const decoded = decodeMessage(text.replace(/^\uFEFF/, '') || '{}', MAX_REQUEST_DEPTH);
  if ('refusal' in decoded) {
    const { code, message } = decoded.refusal.error;
    const error = new CutoverError(
      code === ProtocolErrorCode.ParseError ? 'invalid_arguments' : 'too_large',
      message,
      HINT,
    );
    return [statuses[error.code], error];
  }
  const given = decoded.message ?? {};
  return isObject(given)
    ? given
    : [400, new CutoverError('invalid_arguments', 'The arguments are not an object.', HINT)];
}

function replyTo({ result, outcome, code = 'upstream_error', protocolError }: Answer): Reply {
  if (outcome === 'ok') return [200, result];
  const text = firstText(result) ?? 'The tool reported an error.';
  const decoded = decodeMessage(text, MAX_REQUEST_DEPTH);
  const written = 'message' in decoded && isObject(decoded.message) ? decoded.message : {};
  if (written.code === code) {
    const status = protocolError?.code === ProtocolErrorCode.InvalidParams ? 400 : statuses[code];
    return [status, { ...written, data: code === 'upstream_error' ? protocolError?.data : undefined }];
  }
  // The tool ran and said no. Clients repeat a 502 on their own, and this must not be repeated.
  const status = code === 'upstream_error' ? 422 : statuses[code];
  return [status, { code, message: text, hint: "`result` has the tool's whole answer.", result }];
}
