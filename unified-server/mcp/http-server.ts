import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { unescape as unescapeUrl } from 'node:querystring';
import {
  localhostAllowedHostnames,
  ProtocolErrorCode,
  validateHostHeader,
  validateOriginHeader,
} from '@modelcontextprotocol/server';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import type { Logger } from '../../core/logger.ts';
import { drained } from '../../core/shutdown.ts';
import { type Principal, ROOT_ENDPOINT } from '../access/principal.ts';
import { readBody, sendJson } from './http-messages.ts';
import { decodeMessage, errorResponse, idOf, MAX_REQUEST_DEPTH } from './message.ts';
import type { Recorder } from './recorded.ts';
import { StreamableHttp } from './streamable-http.ts';
import { type ToolSource, toolCallOf } from './tool-source.ts';

/** Someone without a valid token can make us read and record only this much. */
const MAX_REFUSED_BYTES = 64 * 1024;
const MAX_ANONYMOUS_EVENTS_A_MINUTE = 600;
const DRAIN_MS = 10_000;
const SERVER_ERROR = -32000;

/** Answers every request below a path. It checks Origin and token itself. */
export type Mount = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** A request below an endpoint, whose Host, Origin and token have been checked. */
export interface Admitted {
  endpoint: string;
  source: ToolSource;
  principal: Principal;
  /** The client's, also behind a trusted proxy. */
  address: string | undefined;
  /** The segments after the first, decoded: `['a b']` for `/mcp/NAME/files/a%20b`. */
  rest: string[];
}

export type Below = (request: IncomingMessage, response: ServerResponse, admitted: Admitted) => Promise<void>;

export interface HttpOptions {
  listen: { host: string; port: number };
  /** Host names, beyond loopback and the one listened on, by which clients reach us. */
  allowedHosts: readonly string[];
  /** Host names of web pages that may call us. A request without an Origin comes from no page, and is let in. */
  allowedOrigins: readonly string[];
  /** Looked at on every request, so it may change. */
  endpoints: ReadonlyMap<string, ToolSource>;
  /** By the start of the path, such as `/console`. */
  mounts?: ReadonlyMap<string, Mount>;
  /** By the first segment after an endpoint's path, such as `files`. Those of `/mcp` itself are below `/mcp/-`. */
  below?: ReadonlyMap<string, Below>;
  authenticate(token: string, endpoint: string): Principal | undefined;
  recorder: Recorder;
  logger: Logger;
}

export interface HttpServer {
  /** Such as `http://127.0.0.1:8787`. */
  url: string;
  /** Stops listening, and gives running calls ten seconds to finish. */
  close(): Promise<void>;
}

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

function routeOf(url: string, below: HttpOptions['below']): { endpoint?: string; serve?: Below; rest: string[] } {
  const endpoint = endpointAt(url);
  if (endpoint !== undefined) return { endpoint, rest: [] };
  const [, base = '', first = '', rest = ''] =
    /^(\/mcp\/[^/?]+|\/legacy\/[^/?]+\/mcp)\/([^/?]+)([^?]*)/.exec(url) ?? [];
  const serve = below?.get(first);
  if (!serve) return { rest: [] };
  return {
    endpoint: base === pathBelow(ROOT_ENDPOINT) ? ROOT_ENDPOINT : endpointAt(base),
    serve,
    rest: rest
      .split('/')
      .slice(1)
      .map((segment) => unescapeUrl(segment)),
  };
}

/** The front door: checks Host, Origin and token, then hands the request to its endpoint. */
export async function listen(options: HttpOptions): Promise<HttpServer> {
  const { listen: address, recorder, logger } = options;
  const hostname = address.host.includes(':') ? `[${address.host}]` : address.host;
  const hosts = [...localhostAllowedHostnames(), hostname, ...options.allowedHosts];
  const origins = [...localhostAllowedHostnames(), ...options.allowedOrigins];
  const transports = new Map<ToolSource, StreamableHttp>();
  const anonymous = { minute: 0, events: 0 };

  function mayRecordAnonymous(): boolean {
    const minute = Math.floor(performance.now() / 60_000);
    if (minute !== anonymous.minute) Object.assign(anonymous, { minute, events: 0 });
    return ++anonymous.events <= MAX_ANONYMOUS_EVENTS_A_MINUTE;
  }

  async function turnAway(request: IncomingMessage, response: ServerResponse, endpoint: string, principal?: Principal) {
    const error = principal
      ? new CutoverError('forbidden', 'This token does not open this endpoint.', 'Create a token with `--endpoint`.')
      : new CutoverError('unauthenticated', 'A valid token is required.', 'Send `Authorization: Bearer TOKEN`.');
    const decoded = decodeMessage((await readBody(request, MAX_REFUSED_BYTES)) ?? '', MAX_REQUEST_DEPTH);
    const message = 'message' in decoded && isObject(decoded.message) ? decoded.message : {};
    if (message.method === 'tools/call' && isObject(message.params) && (principal || mayRecordAnonymous())) {
      const call = toolCallOf(message.params);
      await recorder.refused(endpoint, call, { principal, address: request.socket.remoteAddress }, error);
    }
    const body = errorResponse(SERVER_ERROR, `${error.message} ${error.hint}`, idOf(message), error);
    sendJson(response, principal ? 403 : 401, body, principal ? {} : { 'www-authenticate': 'Bearer realm="cutover"' });
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host, origin, authorization } = request.headers;
    if (!validateHostHeader(host, hosts).ok) {
      return sendJson(response, 403, errorResponse(SERVER_ERROR, 'This Host is not in `allowedHosts`.'));
    }
    for (const [prefix, mount] of options.mounts ?? []) {
      if (`${request.url?.split('?', 1)[0]}/`.startsWith(`${prefix}/`)) return mount(request, response);
    }
    if (!validateOriginHeader(origin, origins).ok) {
      return sendJson(response, 403, errorResponse(SERVER_ERROR, 'This Origin is not in `allowedOrigins`.'));
    }
    const { endpoint, serve, rest } = routeOf(request.url ?? '', options.below);
    const source = endpoint === undefined ? undefined : options.endpoints.get(endpoint);
    if (endpoint === undefined || !source)
      return sendJson(response, 404, errorResponse(SERVER_ERROR, 'Nothing is served at this path.'));

    const token = authorization?.match(/^Bearer +(.+)$/i)?.[1];
    const principal = token === undefined ? undefined : options.authenticate(token, endpoint);
    if (!principal?.endpoints.includes(endpoint)) return turnAway(request, response, endpoint, principal);
    if (serve)
      return serve(request, response, { endpoint, source, principal, address: request.socket.remoteAddress, rest });
    const transport = transports.get(source) ?? new StreamableHttp(source);
    transports.set(source, transport);
    await transport.handle(request, response, principal);
  }

  let unanswered = 0;
  const answered = (): number => unanswered--;
  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    unanswered++;
    response.on('close', answered).shouldKeepAlive &&= server.listening;
    handle(request, response).catch((error) => {
      if (request.readableAborted) return;
      logger.error({ err: error }, 'A request failed');
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, errorResponse(ProtocolErrorCode.InternalError, 'Internal error.'));
    });
  });
  await once(server.listen({ ...address, backlog: 4096 }), 'listening').catch((cause) => {
    const message = `Cannot listen on ${hostname}:${address.port}: ${messageOf(cause)}`;
    throw new CutoverError('unavailable', message, 'Stop what uses that address, or change `listen`.', { cause });
  });

  return {
    url: `http://${hostname}:${(server.address() as AddressInfo).port}`,
    async close() {
      server.close();
      await drained(() => unanswered === 0, DRAIN_MS);
      await Promise.all([...transports.values()].map((transport) => transport.close()));
      server.closeAllConnections();
    },
  };
}
