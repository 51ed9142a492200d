import { timingSafeEqual } from 'node:crypto';
import { shimEndpoint } from '../parity/usage.ts';
import type { Principal } from '../unified-server/access/principal.ts';
import { hashToken } from '../unified-server/access/tokens.ts';
import type { LegacyConfig } from './config.ts';

/** Whoever holds a legacy server's static token. No token of ours has this name, since theirs hold no "/". */
export function oldTokenPrincipal(shim: string, { product, instance, scopes }: LegacyConfig): Principal {
  const endpoint = shimEndpoint(shim);
  return { name: endpoint, grants: [`${product}/${instance}`], scopes, endpoints: [endpoint] };
}

/** Knows each old token on its own shim's path only. */
export function oldTokens(
  entries: ReadonlyMap<string, LegacyConfig>,
): (token: string, endpoint: string) => Principal | undefined {
  // Hashes are all of one length, so the comparison does not give away the token's.
  const hashOf = (token: string): Buffer => Buffer.from(hashToken(token));
  const byEndpoint = new Map<string, { hash: Buffer; principal: Principal }>();
  for (const [shim, entry] of entries) {
    if (entry.token === undefined) continue;
    byEndpoint.set(shimEndpoint(shim), { hash: hashOf(entry.token), principal: oldTokenPrincipal(shim, entry) });
  }
  return (token, endpoint) => {
    const old = byEndpoint.get(endpoint);
    return old && timingSafeEqual(old.hash, hashOf(token)) ? old.principal : undefined;
  };
}
