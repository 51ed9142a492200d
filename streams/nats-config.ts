import { resolve } from 'node:path';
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
  replicas: z.int().min(1).max(5).default(1).describe('Copies of each stream and bucket in a NATS cluster.'),
  credentials: z.string().optional().describe("A `.creds` file, with a user's JWT and seed."),
  tls: z
    .strictObject({
      ca: z.string().optional().describe("A PEM file with the authority to trust, in place of the system's."),
      cert: z.string().optional().describe('A PEM file with our own certificate.'),
      key: z.string().optional().describe('A PEM file with its key.'),
    })
    .refine(({ cert, key }) => !cert === !key, 'needs both `cert` and `key`, or neither')
    .optional()
    .describe('Requires TLS, as a `tls://` URL does.'),
});

export type NatsConfig = z.infer<typeof natsSchema>;

/** The same, with each file's path counted from `baseDir`. */
export function locateNats(config: NatsConfig, baseDir: string): NatsConfig {
  const located = (path: string | undefined): string | undefined => path && resolve(baseDir, path);
  const { credentials, tls } = config;
  return {
    ...config,
    credentials: located(credentials),
    tls: tls && { ca: located(tls.ca), cert: located(tls.cert), key: located(tls.key) },
  };
}
