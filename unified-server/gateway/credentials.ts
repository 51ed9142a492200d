import { z } from 'zod';
import { Secrets } from '../../core/secrets.ts';
import { oauthScopes, providerUrl } from '../access/sign-in-config.ts';
import { type AddressFields, addressFields } from '../mcp/address.ts';

const oauthSchema = z
  .strictObject({
    clientId: z.string().min(1).describe("Cutover's name at the identity provider."),
    clientSecret: z.string().min(1).describe('Goes to the identity provider alone.'),
    tokenUrl: providerUrl.optional().describe('Where tokens are issued.'),
    issuer: providerUrl.optional().describe('In place of `tokenUrl`, which is then read from its metadata.'),
    scopes: oauthScopes.default([]).describe('To ask for.'),
    audience: z.string().optional().describe('For providers that take this in place of `resource`.'),
    resource: z.string().optional().describe('The resource indicator (RFC 8707) to ask for.'),
    secretIn: z.enum(['header', 'body']).default('header').describe('`client_secret_basic` or `client_secret_post`.'),
  })
  .refine(({ tokenUrl, issuer }) => !tokenUrl !== !issuer, 'needs either `tokenUrl` or `issuer`');

const callerSchema = z.strictObject({
  headers: addressFields.headers.describe("Added to the server's `headers`."),
  env: addressFields.env.describe("Added to the server's `env`."),
});

/** The keys of a server's entry that say how it is spoken to, and as whom. Refine the entry with `checkCredentials`. */
export const credentialFields = {
  transport: z.enum(['http', 'sse']).optional().describe('`sse` is the HTTP+SSE transport of 2024-11-05.'),
  oauth: oauthSchema.optional().describe('Gets a bearer token for `url` with OAuth client credentials.'),
  callers: z
    .record(z.string(), callerSchema)
    .optional()
    .describe("Credentials by a token's name. Each caller has a connection, and no other sees this server."),
};

export type OAuthConfig = z.infer<typeof oauthSchema>;
type Entry = AddressFields & z.infer<z.ZodObject<typeof credentialFields>>;

export function checkCredentials(entry: Entry, context: z.RefinementCtx): void {
  const report = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message });
  for (const key of ['transport', 'oauth'] as const) {
    if (entry[key] && !entry.url) report([key], 'goes only with `url`');
  }
  const checkHeaders = (path: string[], headers: object = {}): void => {
    const name = Object.keys(headers).find((one) => one.toLowerCase() === 'authorization');
    if (name && entry.oauth) report([...path, 'headers', name], 'cannot go with `oauth`, which sets it');
  };
  checkHeaders([], entry.headers);
  const [own, stranger, owner] = entry.url
    ? (['headers', 'env', 'command'] as const)
    : (['env', 'headers', 'url'] as const);
  for (const [name, caller] of Object.entries(entry.callers ?? {})) {
    if (caller[stranger]) report(['callers', name, stranger], `goes only with \`${owner}\``);
    else if (Object.keys(caller[own] ?? {}).length === 0) report(['callers', name], `needs \`${own}\``);
    checkHeaders(['callers', name], caller.headers);
  }
}

/** What a server that fails to start may repeat. Any of it can be a secret, so its errors show none. Paths in `args` stay. */
export function givenTo({ url, headers, env, args = [] }: Entry): Secrets {
  const query = url === undefined ? '' : new URL(url).search.slice(1);
  const written = query.split('&').map((pair) => pair.slice(pair.indexOf('=') + 1));
  const options = args.filter((arg) => !/^[./@-]|\.\w{1,3}$/.test(arg) || arg.includes('='));
  const values = [
    ...Object.values({ ...headers, ...env }),
    ...written,
    ...new URLSearchParams(query).values(),
    ...options.map((option) => option.replace(/^--?[\w-]+=/, '')),
  ];
  const secrets = new Secrets();
  // In a result, an error is JSON within a text.
  for (const value of values.flatMap((one) => [one, JSON.stringify(one).slice(1, -1)])) secrets.add(value);
  return secrets;
}

/** The entry with this caller's credentials in it, or nothing if it takes them per caller and this one has none. */
export function entryFor<Given extends Entry>(entry: Given, caller: string): Given | undefined {
  if (!entry.callers) return entry;
  const own = Object.hasOwn(entry.callers, caller) ? entry.callers[caller] : undefined;
  if (!own) return undefined;
  // Two spellings of one header would both be sent.
  const headers = [entry.headers, own.headers]
    .flatMap((some) => Object.entries(some ?? {}))
    .map(([name, value]) => [name.toLowerCase(), value]);
  return { ...entry, headers: Object.fromEntries(headers), env: { ...entry.env, ...own.env } };
}
