import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  localhostAllowedHostnames,
  ProtocolErrorCode,
  validateHostHeader,
  validateOriginHeader,
} from '@modelcontextprotocol/server';
import { CutoverError, messageOf, toCutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { gather } from '../../core/overwork.ts';
import { challenge, jwtIn, METADATA_PATH, resourceMetadata } from '../access/challenge.ts';
import type { SignIn } from '../access/jwt.ts';
import type { Principal } from '../access/principal.ts';
import { Refusals, reasonToRefuse } from '../access/refusals.ts';
import { statuses } from '../rest/statuses.ts';
import { Drain, notStarted } from './drain.ts';
import { bearerOf, headerOf, sendJson } from './http-messages.ts';
import { errorResponse, refusalOf, SERVER_ERROR } from './message.ts';
import { pathOf, type Route, routeOf } from './paths.ts';
import type { Recorder } from './recorded.ts';
import type { ToolSource } from './tool-source.ts';
import { Transports } from './transports.ts';

/** Answers every request below a path. It checks Origin and token itself. */
export type Mount = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** Answers one path for any Host, with no token, and while the server drains. */
export type Probe = (request: IncomingMessage, response: ServerResponse, draining: boolean) => void | Promise<void>;

/** A request below an endpoint, whose Host, Origin and token have been checked. */
export interface Admitted {
  endpoint: string;
  source: ToolSource;
  principal: Principal;
  /** The client's, also behind a trusted proxy. */
  address: string | undefined;
  /** The segments after the first, decoded: `['a b']` for `/mcp/NAME/files/a%20b`. */
  rest: string[];
  /** Aborted when the server stops and can wait no longer. */
  overdue: AbortSignal;
}

export type Below = (request: IncomingMessage, response: ServerResponse, admitted: Admitted) => Promise<void>;

export interface HttpOptions {
  listen: { host: string; port: number };
  /** Host names, beyond loopback and the one listened on, by which clients reach us. */
  allowedHosts: readonly string[];
  /** Host names of web pages that may call us. A request without an Origin comes from no page, and is let in. */
  allowedOrigins: readonly string[];
  /** The origin at which clients reach us, where a proxy stands in front. */
  publicUrl?: string;
  trustedProxies?: readonly string[];
  /** Looked at on every request, so it may change. */
  endpoints: ReadonlyMap<string, ToolSource>;
  /** By the whole path, such as `/readyz`. */
  probes?: ReadonlyMap<string, Probe>;
  /** By the start of the path, such as `/console`. */
  mounts?: ReadonlyMap<string, Mount>;
  /** By the first segment after an endpoint's path, such as `files`. Those of `/mcp` itself are below `/mcp/-`. */
  below?: ReadonlyMap<string, Below>;
  authenticate(token: string, endpoint: string): Principal | undefined;
  /** Asked only about requests that have none of our own tokens. Its answer may change. */
  signIn?(): SignIn | undefined;
  /** How long `close` waits for running calls. */
  drainMs: number;
  recorder: Recorder;
  logger: Logger;
}

export interface HttpServer {
  /** Such as `http://127.0.0.1:8787`. */
  url: string;
  /** Refuses new calls, lets running ones finish, and stops listening. */
  close(): Promise<void>;
}

function notFound(response: ServerResponse): void {
  sendJson(response, 404, errorResponse(SERVER_ERROR, 'Nothing is served at this path.'));
}

/** The front door: checks Host, Origin and token, then hands the request to its endpoint. */
export async function listen(options: HttpOptions): Promise<HttpServer> {
  const { listen: address, publicUrl, trustedProxies = [], logger } = options;
  const hostname = address.host.includes(':') ? `[${address.host}]` : address.host;
  const hosts = [...localhostAllowedHostnames(), hostname, ...options.allowedHosts];
  if (publicUrl) hosts.push(new URL(publicUrl).hostname);
  const origins = [...localhostAllowedHostnames(), ...options.allowedOrigins];
  const transports = new Transports(options.endpoints);
  const refusals = new Refusals(options.recorder);
  const seeThroughProxies =
    trustedProxies.length > 0 ? (await import('../access/forwarded.ts')).seeThrough(trustedProxies) : undefined;
  // Never from the request's Host, or a token for another name of this machine would be good here.
  const resourceOf = (endpoint: string): string => (publicUrl ?? url) + encodeURI(pathOf(endpoint));

  let lastGoodHost: string | undefined;
  function isAllowedHost(host: string | undefined): boolean {
    if (host !== undefined && host === lastGoodHost) return true;
    const { ok } = validateHostHeader(host, hosts);
    if (ok) lastGoodHost = host;
    return ok;
  }

  function describeResource(path: string, response: ServerResponse): void {
    const { endpoint } = routeOf(path, options.below);
    const config = options.signIn?.()?.config;
    if (!config || endpoint === undefined || !options.endpoints.has(endpoint)) notFound(response);
    else
      sendJson(response, 200, resourceMetadata(config, resourceOf(endpoint)), { 'access-control-allow-origin': '*' });
  }

  /** The person whose JWT the request carries, or why it is not taken. Nothing, where it carries none. */
  async function signedIn(
    request: IncomingMessage,
    endpoint: string,
    bearer?: string,
  ): Promise<Principal | CutoverError | undefined> {
    const signIn = options.signIn?.();
    const jwt = signIn && jwtIn(request.headers, bearer, signIn.config);
    return jwt === undefined
      ? undefined
      : signIn?.authenticate(jwt, endpoint, resourceOf(endpoint)).catch(toCutoverError);
  }

  async function turnAway(
    request: IncomingMessage,
    response: ServerResponse,
    { serve, tool }: Route<Below>,
    endpoint: string,
    found: Principal | CutoverError | undefined,
    reason?: CutoverError,
  ): Promise<void> {
    const failed = found instanceof CutoverError;
    const error = failed ? found : (reason ?? reasonToRefuse(found));
    const id = await refusals.record(request, { endpoint, error, principal: failed ? undefined : found, tool });
    const status = statuses[error.code];
    if (status === 401)
      response.setHeader('www-authenticate', challenge(options.signIn?.()?.config, resourceOf(endpoint), failed));
    sendJson(response, status, serve ? error : refusalOf(error, id));
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const mayStart = drain.admit(request, response);
    const path = request.url?.split('?', 1)[0] ?? '';
    seeThroughProxies?.(request);
    const probe = options.probes?.get(path);
    if (probe) return probe(request, response, drain.started);
    if (!isAllowedHost(headerOf(request, 'host'))) {
      return sendJson(response, 403, errorResponse(SERVER_ERROR, 'This Host is not in `allowedHosts`.'));
    }
    if (request.url?.startsWith(METADATA_PATH))
      return describeResource(request.url.slice(METADATA_PATH.length), response);
    for (const [prefix, mount] of options.mounts ?? []) {
      if (path.startsWith(prefix) && (path[prefix.length] ?? '/') === '/')
        return mayStart ? mount(request, response) : sendJson(response, statuses.unavailable, notStarted());
    }
    await gather();
    if (!validateOriginHeader(headerOf(request, 'origin'), origins).ok) {
      return sendJson(response, 403, errorResponse(SERVER_ERROR, 'This Origin is not in `allowedOrigins`.'));
    }
    const route = routeOf(request.url ?? '', options.below);
    const { endpoint, serve, rest } = route;
    const source = endpoint === undefined ? undefined : options.endpoints.get(endpoint);
    if (endpoint === undefined || !source) return notFound(response);

    const token = bearerOf(request);
    const own = token === undefined ? undefined : options.authenticate(token, endpoint);
    const principal = own ?? (await signedIn(request, endpoint, token));
    // Whoever serves it would wait for ever for a request that has ended meanwhile.
    if (request.destroyed) return;
    if (principal instanceof CutoverError || !principal?.endpoints.includes(endpoint))
      return turnAway(request, response, route, endpoint, principal);
    if (!mayStart) return turnAway(request, response, route, endpoint, principal, notStarted());
    if (serve) {
      const address = request.socket.remoteAddress;
      return serve(request, response, { endpoint, source, principal, address, rest, overdue: drain.overdue });
    }
    await transports.of(source).handle(request, response, principal, async () => {
      if (options.endpoints.get(endpoint) !== source) return false;
      const now = own ? options.authenticate(token as string, endpoint) : await signedIn(request, endpoint, token);
      return !(now instanceof CutoverError) && now?.endpoints.includes(endpoint) === true;
    });
  }

  // Importing this also loads all of `fetch`, which a stdio server would wait for.
  const { createServer } = await import('node:http');
  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    handle(request, response).catch((error) => {
      if (request.readableAborted) return;
      logger.error({ err: error }, 'A request failed');
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, errorResponse(ProtocolErrorCode.InternalError, 'Internal error.'));
    });
  });
  const drain = new Drain(server);
  await once(server.listen({ ...address, backlog: 4096 }), 'listening').catch((cause) => {
    const message = `Cannot listen on ${hostname}:${address.port}: ${messageOf(cause)}`;
    throw new CutoverError('unavailable', message, 'Stop what uses that address, or change `listen`.', { cause });
  });

  const url = `http://${hostname}:${(server.address() as AddressInfo).port}`;
  return {
    url,
    async close() {
      transports.hangUp();
      await drain.run(options.drainMs, () => transports.close());
    },
  };
}
