import type { ClientConfig } from 'pg';
import { parse, toClientConfig } from 'pg-connection-string';
import { z } from 'zod';
import { messageOf } from '../../core/errors.ts';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
/** These tell libpq where to connect. `pg` passes over them, and would connect elsewhere. */
const UNSUPPORTED = ['hostaddr', 'service'];
/** The values of these that we can honour. libpq enforces the others, and `pg` would connect all the same. */
const HONOURED = { channel_binding: ['disable', 'prefer', 'require'], target_session_attrs: ['any'] };

/** A connection string, taken apart. */
export interface DatabaseAddress {
  /** With `enableChannelBinding`, the URL requires it. */
  client: ClientConfig;
  /** Try TLS, and go on without it if the server has none: libpq's default. */
  tlsOptional: boolean;
  password: string | undefined;
  /** The same for the same database and role, whatever the password. Safe to show. */
  label: string;
}

/** Reads a `postgres://` URL as libpq does. The password may also be written without percent-encoding. */
function parseDatabaseUrl(url: string): DatabaseAddress {
  const [, start, query = ''] = url.trim().match(/^(postgres(?:ql)?:\/\/.*?)(?:\?([a-z_]+=.*))?$/s) ?? [];
  if (start === undefined) throw new Error('must start with postgres:// or postgresql://');
  // The password runs to the last `@`, since a host never holds one.
  const [, beforePassword, written, afterPassword] = start.match(/^(\w+:\/\/[^:/]*):(.*)(@[^@]*)$/s) ?? [];
  const bare = written === undefined ? start : `${beforePassword}${afterPassword}`;

  // To libpq a `+` is itself, and not a space.
  const parameters = new URLSearchParams(query.replaceAll('+', '%2B'));
  const unsupported = UNSUPPORTED.find((name) => parameters.has(name));
  if (unsupported) throw new Error(`${unsupported} is not supported: name the host and the database in the URL`);
  for (const [name, honoured] of Object.entries(HONOURED)) {
    const value = parameters.getAll(name).find((given) => !honoured.includes(given));
    if (value !== undefined)
      throw new Error(`${name}=${value} cannot be enforced: leave it out, or use ${honoured.join(' or ')}`);
  }
  const mode = sslModeOf(parameters);
  const tlsOptional = mode === 'prefer' || mode === 'allow';
  if (mode) parameters.set('sslmode', tlsOptional ? 'prefer' : mode);
  if (parameters.get('sslrootcert') === 'system') parameters.delete('sslrootcert');
  parameters.delete('uselibpqcompat');

  const client = toClientConfig(parse(`${bare}?${parameters}`, { useLibpqCompat: true }));
  // `pg` knows no `dbname`, and leaves some escapes in the path undecoded.
  client.database = parameters.get('dbname') || decoded(bare.match(/^\w+:\/\/[^/]*\/([^?]*)/)?.[1] ?? '') || undefined;
  const password = written === undefined ? (parameters.get('password') ?? undefined) : decodePassword(written);
  const overSocket = client.host?.startsWith('/') ?? false;
  const enableChannelBinding = parameters.getAll('channel_binding').includes('require');
  return {
    client: { ...client, password, enableChannelBinding, ssl: overSocket ? false : client.ssl },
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

function sslModeOf(parameters: URLSearchParams): string | undefined {
  const written = parameters.get('sslmode');
  if (written && !SSL_MODES.includes(written)) throw new Error(`sslmode must be one of ${SSL_MODES.join(', ')}`);
  if (parameters.get('sslrootcert') !== 'system') return written ?? (parameters.has('ssl') ? undefined : 'prefer');
  // Anyone can get a certificate from a public authority, so only the name in it proves anything.
  if (written && written !== 'verify-full') throw new Error('sslrootcert=system needs sslmode=verify-full');
  return 'verify-full';
}

function decodePassword(written: string): string {
  // An encoded password would have had these encoded too, so this one is as typed.
  return /[@/]/.test(written) ? written : decoded(written);
}

function decoded(written: string): string {
  try {
    return decodeURIComponent(written);
  } catch {
    return written;
  }
}
