import type { IncomingHttpHeaders } from 'node:http';
import { TOKEN_PREFIX } from '../../core/secrets.ts';
import type { SignInConfig } from './sign-in-config.ts';

/** An endpoint's path follows it (RFC 9728). */
export const METADATA_PATH = '/.well-known/oauth-protected-resource';

/** Tells a client where to sign in for the endpoint at `resource`. */
export function resourceMetadata({ issuer, requestScopes }: SignInConfig, resource: string): object {
  return {
    resource,
    authorization_servers: [issuer],
    bearer_methods_supported: ['header'],
    scopes_supported: requestScopes.length > 0 ? requestScopes : undefined,
    resource_name: 'Cutover',
  };
}

/** The `WWW-Authenticate` of a 401. `rejected` says that a JWT came, so that its client knows to renew it. */
export function challenge(config: SignInConfig | undefined, resource: string, rejected: boolean): string {
  const parts = ['Bearer realm="cutover"'];
  if (rejected) parts.push('error="invalid_token"');
  if (config) {
    const { origin, pathname } = new URL(resource);
    parts.push(`resource_metadata="${origin}${METADATA_PATH}${pathname}"`);
    if (config.requestScopes.length > 0) parts.push(`scope="${config.requestScopes.join(' ')}"`);
  }
  return parts.join(', ');
}

/** The JWT of a request whose bearer token, if it has one, is not a valid one of ours. */
export function jwtIn(
  headers: IncomingHttpHeaders,
  bearer: string | undefined,
  { header }: SignInConfig,
): string | undefined {
  // A token that was revoked must stop working, not go on as whoever the proxy has signed in.
  if (bearer?.startsWith(TOKEN_PREFIX)) return undefined;
  const passed = header === undefined ? undefined : headers[header.toLowerCase()];
  return typeof passed === 'string' ? passed.replace(/^Bearer +/i, '') : bearer;
}
