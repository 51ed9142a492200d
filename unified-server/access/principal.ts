export const scopes = ['admin', 'operator'] as const;
export type Scope = (typeof scopes)[number];

/** The endpoint that `/mcp` serves. */
export const ROOT_ENDPOINT = '';

/** Whoever makes a call, and what they may reach. */
export interface Principal {
  name: string;
  /** Each is `product/instance`. A `*` stands for every instance, or twice for everything. */
  grants: readonly string[];
  scopes: readonly Scope[];
  endpoints: readonly string[];
  /** Narrows what it sees on those endpoints. */
  profile?: string;
  /** Set for Cutover's own checks, whose calls never count as usage. A client cannot claim it. */
  harness?: true;
}

export function isGranted(principal: Principal, product: string, instance: string): boolean {
  const { grants } = principal;
  return grants.includes(`${product}/${instance}`) || grants.includes(`${product}/*`) || grants.includes('*/*');
}

/** Whoever can start Cutover over stdio can read its configuration too, so they read every product without a token. */
export function localPrincipal(endpoint: string): Principal {
  return { name: 'stdio', grants: ['*/*'], scopes: [], endpoints: [endpoint] };
}
