import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { onCleanup } from './cleanup.ts';

export const CLIENT = { clientId: 'robot', clientSecret: 'a robot: 100% +unguessable' };

/** An HTTP server on loopback. Gives its URL. */
export async function serveOnLoopback(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onCleanup(() => (server.close(), server.closeAllConnections()));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Passes a request on, as a reverse proxy does. */
export function passOn(incoming: IncomingMessage, outgoing: ServerResponse, to: string, headers = {}): void {
  const options = { method: incoming.method, headers: { ...incoming.headers, ...headers } };
  const onward = request(to + incoming.url, options, (answer) => {
    outgoing.writeHead(answer.statusCode!, answer.headers).flushHeaders();
    answer.pipe(outgoing);
  });
  incoming.pipe(onward.on('error', () => outgoing.destroy()));
  outgoing.on('close', () => outgoing.writableEnded || onward.destroy());
}

/** A real OpenID provider, which gives `CLIENT` JWTs for whichever resource it names. `sign` makes a person's. */
export async function identityProvider() {
  const state = { down: false, grants: [] as Record<string, unknown>[] };
  let handle: RequestListener;
  const issuer = await serveOnLoopback((incoming, outgoing) =>
    state.down ? incoming.socket.destroy() : handle(incoming, outgoing),
  );
  const keys: { kid: string; pair: ReturnType<typeof newPair> }[] = [];
  const newPair = () => generateKeyPairSync('rsa', { modulusLength: 2048 });

  /** Signs with a new key from now on, and still publishes the old ones. */
  function rotate() {
    keys.unshift({ kid: randomUUID(), pair: newPair() });
    const provider = new Provider(issuer, {
      jwks: { keys: keys.map(({ kid, pair }) => ({ ...pair.privateKey.export({ format: 'jwk' }), kid })) },
      cookies: { keys: [randomUUID()] },
      ttl: { ClientCredentials: 600 },
      clients: [
        {
          client_id: CLIENT.clientId,
          client_secret: CLIENT.clientSecret,
          grant_types: ['client_credentials'],
          redirect_uris: [],
          response_types: [],
        },
      ],
      features: {
        devInteractions: { enabled: false },
        clientCredentials: { enabled: true },
        resourceIndicators: {
          enabled: true,
          getResourceServerInfo: (_, audience) => ({ audience, scope: 'mcp', accessTokenFormat: 'jwt' }),
        },
      },
    });
    provider.on('grant.success', ({ oidc }) => state.grants.push({ ...oidc.body }));
    handle = provider.callback();
  }
  rotate();

  function sign(claims: object, header = {}, key: any = keys[0]!.pair.privateKey) {
    return new SignJWT({ iss: issuer, sub: 'someone', exp: Math.floor(Date.now() / 1000) + 600, ...claims })
      .setProtectedHeader({ alg: 'RS256', kid: keys[0]!.kid, ...header })
      .sign(key);
  }
  return Object.assign(state, { issuer, rotate, sign, strangersKey: () => newPair().privateKey });
}
