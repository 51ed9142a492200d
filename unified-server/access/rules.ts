import type { z } from 'zod';
import type { SignInConfig } from './sign-in-config.ts';

interface Configured {
  signIn?: SignInConfig;
  products: ReadonlyMap<string, { instances: ReadonlyMap<string, unknown> }>;
  legacy: ReadonlyMap<string, unknown>;
  endpoints: ReadonlyMap<string, unknown>;
  profiles: ReadonlyMap<string, unknown>;
}

export function possibleGrants(products: Configured['products']): string[] {
  const named = [...products].flatMap(([name, { instances }]) =>
    [...instances.keys(), '*'].map((one) => `${name}/${one}`),
  );
  return [...named, '*/*'];
}

/** Checks that what the rules of sign-in give is configured. */
export function checkRules(config: Configured, context: z.RefinementCtx): void {
  const known = {
    grants: possibleGrants(config.products),
    endpoints: ['/mcp', ...config.endpoints.keys(), ...[...config.legacy.keys()].map((name) => `legacy/${name}`)],
    profile: [...config.profiles.keys()],
  };
  for (const [index, rule] of (config.signIn?.rules ?? []).entries()) {
    for (const key of ['grants', 'endpoints', 'profile'] as const) {
      for (const name of [rule[key] ?? []].flat().filter((one) => !known[key].includes(one))) {
        const message = `"${name}" is not one of: ${known[key].join(', ') || 'nothing'}`;
        context.addIssue({ code: 'custom', path: ['signIn', 'rules', index, key], message });
      }
    }
  }
}
