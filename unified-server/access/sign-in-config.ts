import { z } from 'zod';
import { scopes } from './principal.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function isProtected(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed?.protocol === 'https:' || (parsed?.protocol === 'http:' && LOOPBACK.test(parsed.hostname));
}

/** Keys and secrets travel to and from an identity provider, so nobody may be able to read or change them on the way. */
export const providerUrl = z.string().refine(isProtected, 'must be an https:// URL, or an http:// one on loopback');

export const oauthScopes = z.array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope, without spaces or quotes'));

const claimValue = z.union([z.string().min(1), z.number(), z.boolean()]);

const ruleSchema = z.strictObject({
  claims: z
    .record(z.string(), z.union([claimValue, z.array(claimValue).min(1)]))
    .refine((claims) => Object.keys(claims).length > 0, 'needs a claim. `sub: "*"` matches everyone')
    .describe('All must match. A list means any of its values, and `*` stands for any text.'),
  grants: z.array(z.string()).default([]).describe('As `--grant` of a token.'),
  scopes: z.array(z.enum(scopes)).default([]).describe('As `--scope`.'),
  endpoints: z.array(z.string()).min(1).default(['/mcp']).describe('As `--endpoint`.'),
  profile: z.string().optional().describe('As `--profile`.'),
});

export const signInSchema = z.strictObject({
  issuer: providerUrl.describe('The identity provider, exactly as its tokens give it in `iss`.'),
  audience: z.string().min(1).optional().describe("What `aud` must hold. The default is the endpoint's public URL."),
  jwksUrl: providerUrl.optional().describe("Its public keys. The default comes from the issuer's metadata."),
  header: z
    .string()
    .regex(/^[\w-]+$/, "must be a header's name")
    .optional()
    .describe('A header in which a proxy passes the JWT, beside `Authorization`.'),
  nameClaim: z.string().min(1).default('sub').describe('The caller is named `user/` and the value of this claim.'),
  requestScopes: oauthScopes.default([]).describe('The OAuth scopes that clients are told to ask for.'),
  rules: z.array(ruleSchema).min(1).describe('The first that matches and has the endpoint decides. None: no access.'),
});

export type SignInConfig = z.infer<typeof signInSchema>;
export type Rule = z.infer<typeof ruleSchema>;

/** The keys of a configuration that describe a reverse proxy in front of us. */
export const proxyFields = {
  publicUrl: z
    .string()
    .regex(/^https?:\/\/[^/?#@]+\/?$/, {
      error: 'must be a URL without a path, such as https://mcp.example',
      abort: true,
    })
    .pipe(z.url())
    .transform((url) => new URL(url).origin)
    .optional()
    .describe('Where clients reach us, such as `https://mcp.example`. Its host is allowed.'),
  trustedProxies: z
    .array(
      z
        .union([z.literal('loopback'), z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], {
          error: 'must be an IP address, a range such as 10.0.0.0/8, or `loopback`',
        })
        .refine((range) => !range.endsWith('/0'), 'would let every client choose its own address'),
    )
    .default([])
    .describe('Addresses, ranges or `loopback`, whose `X-Forwarded-For` is believed.'),
};
