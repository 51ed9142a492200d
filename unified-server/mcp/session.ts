import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { asText } from '../../core/json.ts';
import type { Principal } from '../access/principal.ts';
import { isLoudEnough } from './backchannel.ts';
import type { Notice, ToolSource } from './tool-source.ts';

export const MAX_SUBSCRIPTIONS = 1000;
const MAX_URI_LENGTH = 8192;
export const MAX_UNHEARD_SESSIONS = 10_000;
const UNHEARD_MS = 30 * 60_000;

/** What one client has asked to hear. */
export class Session {
  logLevel: string | undefined;
  readonly #subscribed = new Map<string, AbortController>();

  /** Gives the signal for `CallContext.held`. */
  subscribe(uri: string): AbortSignal {
    const holding = this.#subscribed.get(uri) ?? new AbortController();
    if (uri.length > MAX_URI_LENGTH || (!this.#subscribed.has(uri) && this.#subscribed.size >= MAX_SUBSCRIPTIONS)) {
      const limit = `${MAX_SUBSCRIPTIONS} subscriptions, to URIs of up to ${MAX_URI_LENGTH} characters`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `A client has at most ${limit}.`);
    }
    this.#subscribed.set(uri, holding);
    return holding.signal;
  }

  unsubscribe(uri: string): void {
    this.#subscribed.get(uri)?.abort();
    this.#subscribed.delete(uri);
  }

  /** Hands on the notices that are for this client, until the function returned is called. */
  listen(source: ToolSource, principal: Principal, send: (notice: Notice) => void): () => void {
    const stop = source.listen?.(principal, ({ only = principal.name, ...notice }) => {
      if (only === principal.name && this.#wants(notice)) send(notice);
    });
    return () => void stop?.();
  }

  end(): void {
    for (const uri of this.#subscribed.keys()) this.unsubscribe(uri);
  }

  #wants(notice: Notice): boolean {
    if (notice.method === 'notifications/message') return isLoudEnough(notice, this.logLevel);
    if (notice.method !== 'notifications/resources/updated') return true;
    // An update may name a part of the resource that was subscribed to.
    const uri = asText(notice.params?.uri);
    return [...this.#subscribed.keys()].some((own) => uri === own || uri.startsWith(own.replace(/\/?$/, '/')));
  }
}

/** The 2025 sessions that have something to remember. One that has no stream open is forgotten in time. */
export class Sessions {
  readonly #heard = new Map<string, { session: Session; hangUp(): void }>();
  readonly #unheard = new LRUCache<string, Session>({
    maxSize: MAX_UNHEARD_SESSIONS,
    sizeCalculation: () => 1,
    ttl: UNHEARD_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (session, key) => this.#heard.has(key) || session.end(),
  });

  find(key: string): Session | undefined {
    return this.#heard.get(key)?.session ?? this.#unheard.get(key);
  }

  open(key: string): Session {
    const session = this.find(key) ?? new Session();
    if (!this.#heard.has(key)) this.#unheard.set(key, session);
    return session;
  }

  /** Keeps a session until `release` is called. It has one stream, so an earlier one is hung up. */
  keep(key: string, hangUp: () => void): { session: Session; release(): void } {
    this.#heard.get(key)?.hangUp();
    const session = this.open(key);
    this.#heard.set(key, { session, hangUp });
    this.#unheard.delete(key);
    const release = (): void => {
      if (this.#heard.delete(key)) this.#unheard.set(key, session);
    };
    return { session, release };
  }

  end(key: string): void {
    const heard = this.#heard.get(key);
    this.#heard.delete(key);
    this.#unheard.delete(key);
    heard?.session.end();
    heard?.hangUp();
  }

  close(): void {
    for (const key of this.#heard.keys()) this.end(key);
    this.#unheard.clear();
  }
}
