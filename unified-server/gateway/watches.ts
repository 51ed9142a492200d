import type { Principal } from '../access/principal.ts';
import type { CallContext } from '../mcp/tool-source.ts';
import { forward, type Provider } from './provider.ts';
import type { View } from './view.ts';

const RETRY_MS = 2000;

/** One caller's subscription to a resource. */
export interface Watch extends Pick<CallContext, 'principal' | 'via'> {
  uri: string;
  server: string;
  /** Where it was last made. */
  provider: Provider | undefined;
  held: AbortSignal;
}

interface Kept extends Watch {
  endpoint: string;
  /** Lets go of the last renewal. */
  holding?: AbortController;
  isMoving?: boolean;
}

/** Callers' subscriptions. An edit to a server's entry replaces its connections, so each is made again on the new one. */
export class Watches {
  readonly #viewOf: (endpoint: string, principal: Principal) => View | undefined;
  readonly #all = new Map<AbortSignal, Kept>();
  #retry: NodeJS.Timeout | undefined;

  constructor(viewOf: (endpoint: string, principal: Principal) => View | undefined) {
    this.#viewOf = viewOf;
  }

  add(endpoint: string, watch: Watch): void {
    const { held } = watch;
    if (held.aborted) return;
    const known = this.#all.get(held);
    const kept: Kept = Object.assign(known ?? { endpoint }, watch);
    this.#all.set(held, kept);
    if (!known) held.addEventListener('abort', () => this.#all.delete(held) && kept.holding?.abort());
    // An edit may have come while it was being made.
    void this.#move(kept);
  }

  renew(): void {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    for (const watch of this.#all.values()) void this.#move(watch);
  }

  close(): void {
    this.#all.clear();
  }

  async #move(watch: Kept): Promise<void> {
    const { endpoint, principal, via, uri } = watch;
    const view = this.#viewOf(endpoint, principal);
    const provider = view?.providers.get(watch.server);
    if (provider === watch.provider) return;
    this.#retry ??= setTimeout(() => this.renew(), RETRY_MS).unref();
    if (!view || !provider || watch.isMoving) return;
    watch.isMoving = true;
    watch.holding?.abort();
    watch.holding = new AbortController();
    const { signal } = watch.holding;
    const context = { principal, via, signal, held: signal };
    // A filter may go by the server's templates.
    await provider.wake(context);
    if (!provider.closed && view.reaches(provider, uri)) {
      const request = { method: 'resources/subscribe', params: { uri } };
      const answer = await forward({ provider, server: watch.server }, request, context);
      // A server that declines is not asked again.
      if (answer.outcome === 'ok' || answer.protocolError) watch.provider = provider;
    }
    watch.isMoving = false;
  }
}
