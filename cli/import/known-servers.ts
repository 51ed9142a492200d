import type { ClientEntry } from './client-file.ts';

const POSTGRES_URL = /^postgres(ql)?:\/\//;

export interface KnownServer {
  preset: string;
  /** As the client writes it, so it may hold variables. */
  url: string;
}

type Env = Readonly<Record<string, string | undefined>>;

/** Each is known by a word of its command line, and has its own place for the database's URL. */
const KNOWN: { preset: string; word: RegExp; urlOf(rest: string[], env: Env): string | undefined }[] = [
  {
    preset: 'server-postgres',
    word: /@modelcontextprotocol[\\/]server-postgres|(^|[\\/])mcp-server-postgres(\.cmd)?$|^mcp\/postgres(:|$)/,
    urlOf: (rest) => rest.find(mayBeUrl),
  },
  {
    preset: 'dbhub',
    word: /bytebase[\\/]dbhub|(^|[\\/])dbhub(\.cmd)?$/,
    urlOf: (rest, env) => [option(rest, 'dsn') ?? env.DSN].find(mayBeUrl),
  },
  {
    preset: 'toolbox',
    word: /@toolbox-sdk[\\/]server|(^|[\\/])toolbox(\.exe)?$/,
    urlOf(rest, { POSTGRES_HOST = 'localhost', POSTGRES_PORT = '5432', ...env }) {
      if (option(rest, 'prebuilt') !== 'postgres' || !env.POSTGRES_DATABASE) return undefined;
      const encoded = (value = ''): string => (value.includes('${') ? value : encodeURIComponent(value));
      const user = [env.POSTGRES_USER, env.POSTGRES_PASSWORD].map(encoded).join(':');
      const query = env.POSTGRES_QUERY_PARAMS ? `?${env.POSTGRES_QUERY_PARAMS}` : '';
      return `postgres://${user}@${POSTGRES_HOST}:${POSTGRES_PORT}/${encoded(env.POSTGRES_DATABASE)}${query}`;
    },
  },
];

/** Nothing for a server that has no preset, or whose one Postgres database the entry does not show. */
export function knownServer({ command = '', args }: ClientEntry, env: Env): KnownServer | undefined {
  const words = [command, ...args];
  for (const { preset, word, urlOf } of KNOWN) {
    const at = words.findIndex((one) => word.test(one));
    const url = at < 0 ? undefined : urlOf(words.slice(at + 1), env);
    // That name of this machine means something only inside a container.
    if (url !== undefined) return { preset, url: url.replace('host.docker.internal', 'localhost') };
  }
  return undefined;
}

export function mentionsPostgres({ args, env }: ClientEntry): boolean {
  return [...args, ...Object.values(env)].some((value) => /postgres(ql)?:\/\//.test(value ?? ''));
}

function mayBeUrl(value: string | undefined): boolean {
  return value !== undefined && (POSTGRES_URL.test(value) || value.startsWith('${'));
}

function option(words: string[], name: string): string | undefined {
  const at = words.findIndex((word) => word === `--${name}` || word.startsWith(`--${name}=`));
  return at < 0 ? undefined : words[at]?.slice(name.length + 3) || words[at + 1];
}
