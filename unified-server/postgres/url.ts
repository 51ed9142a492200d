import type { ClientConfig } from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** A connection string, taken apart. */
export interface DatabaseAddress {
  client: ClientConfig;
  /** Try TLS, and go on without it if the server has none: libpq's default. */
  tlsOptional: boolean;
  password: string | undefined;
  /** The same for the same database and role, whatever the password. Safe to show. */
  label: string;
}

/** Reads a `postgres://` URL as libpq does. The password may also be written without percent-encoding. */
export function parseDatabaseUrl(url: string): DatabaseAddress {
  const [, start, query = ''] = url.trim().match(/^(postgres(?:ql)?:\/\/.*?)(?:\?([a-z_]+=.*))?$/s) ?? [];
  if (start === undefined) throw new Error('must start with postgres:// or postgresql://');
  // The password runs to the last `@`, since a host never holds one.
  const [, beforePassword, written, afterPassword] = start.match(/^(\w+:\/\/[^:/]*):(.*)(@[^@]*)$/s) ?? [];
  const bare = written === undefined ? start : `${beforePassword}${afterPassword}`;

  const parameters = new URLSearchParams(query);
  const mode = parameters.get('sslmode') ?? (parameters.has('ssl') ? undefined : 'prefer');
  if (mode && !SSL_MODES.includes(mode)) throw new Error(`sslmode must be one of ${SSL_MODES.join(', ')}`);
  const tlsOptional = mode === 'prefer' || mode === 'allow';
  if (mode) parameters.set('sslmode', tlsOptional ? 'prefer' : mode);
  if (parameters.get('sslrootcert') === 'system') parameters.delete('sslrootcert');
  parameters.delete('uselibpqcompat');

  const client = toClientConfig(parse(`${bare}?${parameters}`, { useLibpqCompat: true }));
  const password = written === undefined ? (parameters.get('password') ?? undefined) : decodePassword(written);
  const overSocket = client.host?.startsWith('/') ?? false;
  return {
    client: { ...client, password, ssl: overSocket ? false : client.ssl },
    tlsOptional,
    password,
    label: `${client.user ?? ''}@${client.host ?? ''}:${client.port ?? 5432}/${client.database ?? client.user ?? ''}`,
  };
}

export const databaseUrl = z.string().transform((url, context): DatabaseAddress => {
  try {
    return parseDatabaseUrl(url);
  } catch (error) {
    context.addIssue({ code: 'custom', message: `is not a usable Postgres URL: ${messageOf(error)}` });
    return z.NEVER;
  }
});

function decodePassword(written: string): string {
  // An encoded password would have had these encoded too, so this one is as typed.
  if (/[@/]/.test(written)) return written;
  try {
    return decodeURIComponent(written);
  } catch {
    return written;
  }
}
