import type { NatsConfig } from './nats-config.ts';
import { NatsLink, unreachable } from './nats-link.ts';

/** A link that is opened when it is first needed, and again after any failure. */
export class KeptLink {
  readonly config: NatsConfig;
  readonly #what: string | undefined;
  readonly #closing = new AbortController();
  #opening: Promise<NatsLink> | undefined;

  /** Errors call what the link is for `what`, or else the log's stream. */
  constructor(config: NatsConfig, what?: string) {
    this.#what = what;
    this.config = config;
  }

  /** A failure that is not a `CutoverError` closes the link, and is thrown as `unavailable`. */
  async use<Result>(work: (link: NatsLink) => Promise<Result>): Promise<Result> {
    let link: NatsLink | undefined;
    try {
      link = await this.#current();
      return await work(link);
    } catch (cause) {
      const error = unreachable(this.config, cause, this.#what);
      if (error !== cause) await link?.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  async #current(): Promise<NatsLink> {
    const earlier = this.#opening;
    const link = await earlier?.catch(() => undefined);
    if (link && !link.connection.isClosed()) return link;
    if (this.#opening === earlier) this.#opening = NatsLink.open(this.config, this.#closing.signal);
    return this.#opening as Promise<NatsLink>;
  }
}
