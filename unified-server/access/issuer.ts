import { messageOf } from '../../core/errors.ts';
import { isProtected } from './sign-in-config.ts';

export const PROVIDER_TIMEOUT_MS = 5000;

/** One of an identity provider's addresses, from its OAuth or OpenID metadata. */
export async function discover(issuer: string, key: 'jwks_uri' | 'token_endpoint'): Promise<string> {
  const signal = AbortSignal.timeout(PROVIDER_TIMEOUT_MS);
  const { discoverAuthorizationServerMetadata } = await import('@modelcontextprotocol/client');
  const metadata: Record<string, unknown> | undefined = await discoverAuthorizationServerMetadata(issuer, {
    fetchFn: (url, init) => fetch(url, { ...init, signal }),
  });
  const url = metadata?.[key];
  if (typeof url === 'string' && isProtected(url)) return url;
  throw new Error(`${issuer} publishes no metadata with an https:// ${key}`);
}

/** `fetch` says only "fetch failed", and keeps the reason in its cause. */
export function reasonOf(thrown: unknown): string {
  return messageOf(thrown instanceof TypeError && thrown.cause ? thrown.cause : thrown);
}
