import { z } from 'zod';
import { duration } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import { scopes } from '../../unified-server/access/principal.ts';
import { possibleGrants } from '../../unified-server/access/rules.ts';
import type { Config } from '../config.ts';
import { findEndpoint, writtenEndpoint } from '../endpoints.ts';
import type { Invocation, Report } from '../invocation.ts';
import { parseOptions } from '../options.ts';
import { openRuntime } from '../runtime.ts';
import { table } from '../table.ts';

const createOptions = z.object({
  name: z
    .string()
    .regex(/^[^\p{C}/]{1,100}$/u, 'must be 1 to 100 characters, without "/" or control characters')
    .refine((name) => !['stdio', 'harness'].includes(name), 'is a name that Cutover itself uses in the log'),
  grant: z.array(z.string()).default([]),
  scope: z.array(z.enum(scopes)).default([]),
  endpoint: z.array(z.string()).default(['/mcp']),
  profile: z.string().optional(),
  expires: duration.optional(),
  replace: z.boolean().default(false),
});

export async function create(invocation: Invocation): Promise<Report> {
  const { name, grant, scope, endpoint, profile, expires, replace } = parseOptions(createOptions, invocation.options);
  const { config, tokens } = await openRuntime(invocation);
  for (const written of grant) checkGrant(config, written);
  const endpoints = endpoint.map((written) => findEndpoint(config, written));
  if (profile !== undefined && !config.profiles.has(profile)) {
    const hint = `Under \`profiles\`, the configuration has: ${[...config.profiles.keys()].join(', ') || 'nothing'}.`;
    throw new CutoverError('not_found', `--profile: no profile is named "${profile}".`, hint);
  }
  const principal = { name, grants: grant, scopes: scope, endpoints, profile };
  const token = await (replace ? tokens.replace(principal, expires) : tokens.create(principal, expires));
  return { json: { name, token }, text: token };
}

export async function list(invocation: Invocation): Promise<Report> {
  const { tokens } = await openRuntime(invocation);
  const when = (time: number | undefined): string | null => (time === undefined ? null : new Date(time).toISOString());
  const listed = tokens.list().map(({ name, status, grants, scopes, endpoints, profile, createdAt, expiresAt }) => ({
    name,
    status,
    grants,
    scopes,
    endpoints: endpoints.map(writtenEndpoint),
    profile,
    createdAt: when(createdAt),
    expiresAt: when(expiresAt),
  }));
  const rows = listed.map(({ name, status, grants, scopes, endpoints, expiresAt }) => [
    name,
    status,
    ...[grants, scopes, endpoints].map((names) => names.join(',') || '-'),
    expiresAt ?? 'never',
  ]);
  return { json: listed, text: table([['NAME', 'STATUS', 'GRANTS', 'SCOPES', 'ENDPOINTS', 'EXPIRES'], ...rows]) };
}

export async function revoke(invocation: Invocation): Promise<Report> {
  const [name = ''] = invocation.args;
  const { tokens } = await openRuntime(invocation);
  await tokens.revoke(name);
  return { json: { name, status: 'revoked' }, text: `Revoked ${name}.` };
}

function checkGrant({ products }: Config, grant: string): void {
  const possible = possibleGrants(products);
  if (possible.includes(grant)) return;
  const hint = `A grant is one of: ${possible.join(', ')}.`;
  throw new CutoverError('invalid_arguments', `--grant: "${grant}" names no configured product and instance.`, hint);
}
