import { resolve } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { z } from 'zod';
import { isSecretName, type Secrets } from '../../core/secrets.ts';
import { type Fetch, withinOrigin } from '../access/redirects.ts';
import type { Address } from './upstream.ts';

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** The keys by which a configuration says where another MCP server is. Refine the object with `checkAddress`. */
export const addressFields = {
  command: z.string().min(1).optional().describe('Starts the server, which speaks MCP on stdio.'),
  args: z.array(text).optional().describe("The command's arguments."),
  env: z.record(z.string(), text).optional().describe('Added to PATH, HOME and the like. Nothing else is inherited.'),
  cwd: z.string().optional().describe("The default is the configuration file's folder."),
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' })
    .refine(
      (url) => !/^\w+:\/\/[^/]*@/.test(url),
      'may not hold a user or password. Put an Authorization header in `headers`',
    )
    .optional()
    .describe('Its Streamable HTTP address.'),
  headers: z.record(z.string(), text).optional().describe('Sent with every request to `url`.'),
};

export type AddressFields = z.infer<z.ZodObject<typeof addressFields>>;

export function checkAddress(fields: AddressFields, context: z.RefinementCtx): void {
  if ((fields.command === undefined) === (fields.url === undefined)) {
    context.addIssue({ code: 'custom', message: 'needs either `command` or `url`' });
    return;
  }
  const [strangers, owner] = fields.url ? [['args', 'env', 'cwd'] as const, 'command'] : [['headers'] as const, 'url'];
  for (const key of strangers) {
    if (fields[key]) context.addIssue({ code: 'custom', path: [key], message: `goes only with \`${owner}\`` });
  }
}

export function addressOf(
  fields: AddressFields & { transport?: 'http' | 'sse' },
  baseDir: string,
  send: Fetch = fetch,
): Address {
  const { command, args, env, cwd, url, headers, transport } = fields;
  if (url !== undefined) return { url, headers, transport, fetch: withinOrigin(send) };
  return { command: command as string, args, env, cwd: resolve(baseDir, cwd ?? '.') };
}

type Credentials = Pick<AddressFields, 'headers' | 'env'>;

export function addSecretsOf(
  {
    headers,
    env,
    args = [],
    oauth,
    callers = {},
  }: Credentials & { args?: string[]; oauth?: { clientSecret: string }; callers?: Record<string, Credentials> },
  secrets: Secrets,
): void {
  const add = (value: string): void => secrets.add(value.replace(/^(Bearer|Basic) +/i, ''));
  for (const [name, value] of Object.entries({ ...headers, ...env })) {
    if (/auth|token|key|secret|passw|cookie/i.test(name)) add(value);
  }
  // A server that fails to start often repeats its arguments.
  for (const [index, arg] of args.entries()) {
    const [, flag = '', value = args[index + 1]] = /^--?([\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (value !== undefined && isSecretName(flag) && !value.startsWith('--')) add(value);
    if (URL.canParse(arg)) secrets.add(unescapeUrl(new URL(arg).password));
  }
  secrets.add(oauth?.clientSecret);
  // All that sets one caller apart is a credential, whatever its name.
  for (const own of Object.values(callers)) Object.values({ ...own.headers, ...own.env }).forEach(add);
}
