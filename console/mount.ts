import type { IncomingMessage, ServerResponse } from 'node:http';
import { CutoverError, toCutoverError } from '../core/errors.ts';
import type { Principal } from '../unified-server/access/principal.ts';
import { bearerOf, headerOf, readBody, sendJson } from '../unified-server/mcp/http-messages.ts';
import type { Mount } from '../unified-server/mcp/http-server.ts';
import { decodeMessage, MAX_REQUEST_DEPTH } from '../unified-server/mcp/message.ts';
import { statuses } from '../unified-server/rest/statuses.ts';
import type { Handler } from './api/request.ts';
import { changes, views } from './api/routes.ts';
import { sendAsset } from './assets.ts';
import type { Sources } from './sources.ts';

const API = '/console/api/';
const MAX_BODY_BYTES = 1024 * 1024;

const HEADERS = new Map([
  [
    'content-security-policy',
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
      "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  ],
  ['cross-origin-opener-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
  ['x-content-type-options', 'nosniff'],
  ['referrer-policy', 'same-origin'],
  ['cache-control', 'no-store'],
]);

/** The page, which holds no data and is open to all, and its API, which only operators reach. */
export function mountConsole(sources: Sources): Mount {
  return async (request, response) => {
    response.setHeaders(HEADERS);
    const url = new URL(request.url ?? '', 'http://localhost');
    try {
      if (url.pathname.startsWith(API)) sendJson(response, 200, await answer(sources, url, request, response));
      else await sendAsset(url.pathname, response);
    } catch (thrown) {
      if (response.closed || sources.signal.aborted) return void response.destroy();
      if (!(thrown instanceof CutoverError)) sources.logger.error({ err: thrown }, 'A request to the console failed');
      const error = toCutoverError(thrown);
      sendJson(response, statuses[error.code], sources.secrets.hideIn(error.toJSON()));
    }
  };
}

async function answer(sources: Sources, url: URL, request: IncomingMessage, response: ServerResponse): Promise<object> {
  if (isCrossOrigin(request)) {
    throw new CutoverError('forbidden', 'The request comes from another site.', 'Open the console at its own address.');
  }
  const operator = operatorOf(request, sources);
  const handlers: Record<string, Handler> = { GET: views, POST: changes }[request.method ?? ''] ?? {};
  const name = url.pathname.slice(API.length);
  const handler = Object.hasOwn(handlers, name) ? handlers[name] : undefined;
  if (!handler) throw new CutoverError('not_found', 'The console has no such route.', 'Reload the page.');

  const input = request.method === 'GET' ? Object.fromEntries(url.searchParams) : await bodyOf(request);
  const left = new AbortController();
  const leave = (): void => left.abort();
  sources.signal.addEventListener('abort', leave, { signal: left.signal });
  response.once('close', leave);
  return handler({ sources, operator, input, address: request.socket.remoteAddress, signal: left.signal });
}

/**
 * No cookie is used, so another page has no credentials to ride on, and this is a second line.
 * To a browser another port of the same host is `same-site`, so only `same-origin` will do.
 */
function isCrossOrigin(request: IncomingMessage): boolean {
  const { origin, host } = request.headers;
  const site = headerOf(request, 'sec-fetch-site');
  if (site !== undefined) return site !== 'same-origin';
  return origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`;
}

function operatorOf(request: IncomingMessage, { authenticate }: Sources): Principal {
  const principal = authenticate(bearerOf(request) ?? '');
  const hint = 'Create one with `cutover token create --name NAME --scope operator --grant PRODUCT/INSTANCE`.';
  if (!principal) throw new CutoverError('unauthenticated', 'The token is unknown, expired or revoked.', hint);
  if (principal.scopes.includes('operator')) return principal;
  throw new CutoverError('forbidden', 'This token lacks the `operator` scope.', hint);
}

async function bodyOf(request: IncomingMessage): Promise<unknown> {
  const hint = 'Send one JSON object, as `application/json`.';
  if (!request.headers['content-type']?.startsWith('application/json')) {
    throw new CutoverError('invalid_arguments', 'The request is not JSON.', hint);
  }
  const text = await readBody(request, MAX_BODY_BYTES);
  if (text === undefined) throw new CutoverError('too_large', `The request is over ${MAX_BODY_BYTES} bytes.`, hint);
  const decoded = decodeMessage(text, MAX_REQUEST_DEPTH);
  if ('message' in decoded) return decoded.message;
  throw new CutoverError('invalid_arguments', decoded.refusal.error.message, hint);
}
