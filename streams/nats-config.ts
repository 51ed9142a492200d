import { z } from 'zod';

export interface NatsServer {
  host: string;
  port: number;
  tls: boolean;
  /** A URL with a user and no password carries a token. */
  credentials: { user?: string; pass?: string; token?: string };
}

const DEFAULT_PORT = 4222;

/** Throws where a URL is wrong. What it throws may quote a password, so the schema words its own message. */
export function natsServers(urls: string): NatsServer[] {
  return urls.split(',').map((written) => {
    const url = new URL(written.includes('://') ? written : `nats://${written.trim()}`);
    // An unescaped "/", "?" or "#" in a password would turn its first part into the address.
    const rest = url.pathname.slice(1) + url.search + url.hash;
    if (!['nats:', 'tls:'].includes(url.protocol) || !url.hostname || rest) throw new TypeError('Not a NATS URL');
    const [user, pass] = [url.username, url.password].map(decodeURIComponent);
    return {
      host: url.hostname,
      port: Number(url.port || DEFAULT_PORT),
      tls: url.protocol === 'tls:',
      credentials: pass ? { user, pass } : { token: user || undefined },
    };
  });
}

export const natsSchema = z.strictObject({
  url: z
    .string()
    .superRefine((urls, context) => {
      try {
        natsServers(urls);
      } catch {
        context.addIssue('must be nats://[USER:PASSWORD@]HOST[:PORT] or tls://…, with the password percent-encoded');
      }
    })
    .describe('A NATS server with JetStream, or several separated by commas.'),
  stream: z
    .string()
    .regex(/^[\w-]{1,100}$/, 'must hold only letters, digits, "_" and "-"')
    .default('CUTOVER')
    .describe('The JetStream stream of the log. It is created if it is missing.'),
  subjectPrefix: z
    .string()
    .max(100)
    .regex(/^[\w-]+(\.[\w-]+)*\.?$/, 'must be words separated by dots, such as "cutover."')
    .transform((prefix) => prefix.replace(/\.?$/, '.'))
    .default('cutover.')
    .describe('What the subject of every event starts with.'),
});

export type NatsConfig = z.infer<typeof natsSchema>;
