import { CutoverError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { drained } from '../../core/shutdown.ts';
import type { Principal } from '../access/principal.ts';
import { addressOf } from '../mcp/address.ts';
import type { Notice } from '../mcp/tool-source.ts';
import { Upstream } from '../mcp/upstream.ts';
import type { ServerConfig } from './config.ts';
import { type Health, Link } from './link.ts';

const MAX_CALLERS = 200;
const CALLER_IDLE_MS = 15 * 60_000;
/** After a change of configuration, calls that are under way get this long on the old connection. */
const RETIRE_MS = 10 * 60_000;

export interface ServerOptions {
  baseDir: string;
  logger: Logger;
  /** A list has changed. */
  changed(): void;
  noticed(link: Link, notice: Notice): void;
}

/** One configured server: a connection that all share, or one for each caller. */
export class Server {
  readonly name: string;
  readonly config: ServerConfig;
  readonly #options: ServerOptions;
  /** By the caller's name, or under `''` where it is shared. */
  readonly #links = new Map<string, Link>();
  readonly #sweeper: NodeJS.Timeout;

  constructor(name: string, config: ServerConfig, options: ServerOptions) {
    this.name = name;
    this.config = config;
    this.#options = options;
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

  linkFor(principal: Principal): Link {
    const key = this.config.perCaller ? principal.name : '';
    const link = this.#links.get(key) ?? this.#open();
    this.#links.set(key, link);
    return link;
  }

  /** Closes once its calls have ended. */
  async retire(): Promise<void> {
    await drained(() => [...this.#links.values()].every(({ running }) => running === 0), RETIRE_MS);
    await this.close();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    const links = [...this.#links.values()];
    this.#links.clear();
    await Promise.all(links.map((link) => link.close()));
  }

  #open(): Link {
    const { name, config } = this;
    const { baseDir, logger, changed, noticed } = this.#options;
    if (this.#links.size >= MAX_CALLERS) {
      throw new CutoverError('busy', `${name} already has connections for ${MAX_CALLERS} callers.`, 'Try again later.');
    }
    const upstream = new Upstream(`the server ${name}`, addressOf(config, baseDir));
    const link: Link = new Link(name, upstream, upstream, config.maxCalls, {
      changed,
      failed: ({ message, hint }) => logger.warn({ server: name, hint }, message),
      noticed: (notice) => noticed(link, notice),
    });
    return link;
  }

  #sweep(): void {
    for (const [key, link] of this.#links) {
      if (key === '' || link.running > 0 || performance.now() - link.usedAt < CALLER_IDLE_MS) continue;
      this.#links.delete(key);
      void link.close();
    }
  }
}
