import { CutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import type { Secrets } from '../../core/secrets.ts';
import { drained } from '../../core/shutdown.ts';
import type { Principal } from '../access/principal.ts';
import type { GatewayFiles } from '../files/gateway-files.ts';
import { addressOf } from '../mcp/address.ts';
import { failure, type Notice } from '../mcp/tool-source.ts';
import { Upstream } from '../mcp/upstream.ts';
import { AccessToken } from './access-token.ts';
import type { ServerConfig } from './config.ts';
import { entryFor, givenTo } from './credentials.ts';
import { Link } from './link.ts';
import { NOTHING } from './offer.ts';
import type { Health, Provider } from './provider.ts';

const MAX_CALLERS = 200;
const CALLER_IDLE_MS = 15 * 60_000;
/** After a change of configuration, calls that are under way get this long on the old connection. */
const RETIRE_MS = 10 * 60_000;

/** What a server is to a caller who has no credentials for it. */
const HIDDEN: Provider = {
  offer: NOTHING,
  error: undefined,
  starting: false,
  closed: false,
  wake: () => undefined,
  recheck: async () => {},
  send: async () =>
    failure(new CutoverError('forbidden', 'You have no credentials there.', 'Add some under `callers`.')),
};

/** What it is to a caller for whom it has no room. It counts as closed, so that their next request asks again. */
function full(name: string): Provider {
  const error = new CutoverError(
    'busy',
    `${name} already has connections for ${MAX_CALLERS} callers.`,
    'Try again later.',
  );
  return { ...HIDDEN, error, closed: true };
}

interface ServerOptions {
  baseDir: string;
  files: GatewayFiles;
  logger: Logger;
  /** A list has changed. */
  changed(): void;
  noticed(link: Link, notice: Notice): void;
}

/** One configured server: a connection that all share, or one for each caller. */
export class Server {
  readonly name: string;
  readonly config: ServerConfig;
  /** Is told of each access token that is fetched for this server. */
  secrets: Secrets | undefined;
  readonly #accessToken: AccessToken | undefined;
  readonly #options: ServerOptions;
  /** By the caller's name, or under `''` where it is shared. */
  readonly #links = new Map<string, Link>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(name: string, config: ServerConfig, options: ServerOptions) {
    this.name = name;
    this.config = config;
    this.#options = options;
    this.#accessToken =
      config.oauth && new AccessToken(config.oauth, config.url as string, (...issued) => this.secrets?.add(...issued));
    this.#sweeper = setInterval(() => this.#sweep(), CALLER_IDLE_MS / 15).unref();
  }

  /** Where each caller has a connection, the worst of them. */
  get health(): Health {
    const all = [...this.#links.values()].map((link) => link.health);
    return (
      all.find(({ status }) => status === 'down') ??
      all.find(({ status }) => status === 'up') ??
      all[0] ?? { status: 'idle' }
    );
  }

  linkFor(principal: Principal): Provider {
    const entry = entryFor(this.config, principal.name);
    if (!entry) return HIDDEN;
    const key = entry.perCaller || entry.callers ? principal.name : '';
    if (!this.#links.has(key) && this.#links.size >= MAX_CALLERS) return full(this.name);
    const link = this.#links.get(key) ?? this.#open(entry);
    this.#links.set(key, link);
    return link;
  }

  /** Closes once its calls have ended. */
  async retire(): Promise<void> {
    await drained(() => [...this.#links.values()].every(({ isIdle }) => isIdle), RETIRE_MS);
    await this.close();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    const links = [...this.#links.values()];
    this.#links.clear();
    await Promise.all(links.map((link) => link.close()));
  }

  #open(config: ServerConfig): Link {
    const { name } = this;
    const { baseDir, files, logger, changed, noticed } = this.#options;
    const address = addressOf(config, baseDir, this.#accessToken?.fetch);
    const upstream = new Upstream(`the server ${name}`, address);
    const link: Link = new Link(
      name,
      upstream,
      files.inFrontOf(upstream, address, config),
      { maxCalls: config.maxCalls, secrets: givenTo(config), logger },
      { changed, noticed: (notice) => noticed(link, notice) },
    );
    return link;
  }

  #sweep(): void {
    for (const [key, link] of this.#links) {
      if (key === '' || link.isInUse || performance.now() - link.usedAt < CALLER_IDLE_MS) continue;
      this.#links.delete(key);
      void link.close();
    }
  }
}
