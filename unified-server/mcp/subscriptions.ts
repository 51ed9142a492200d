interface Subscription {
  holders: Set<AbortSignal>;
  ended: AbortController;
  made: Promise<void>;
}

type Subscribe = (uri: string, until: AbortSignal) => Promise<void>;

/** Our subscriptions to one server's resources. Each lasts while any caller holds it. */
export class Subscriptions {
  readonly #byUri = new Map<string, Subscription>();

  get size(): number {
    return this.#byUri.size;
  }

  /** The caller holds it until `held` is aborted. */
  async hold(uri: string, held: AbortSignal, subscribe: Subscribe): Promise<void> {
    held.throwIfAborted();
    const subscription = this.#byUri.get(uri) ?? this.#make(uri, subscribe);
    if (subscription.holders.has(held)) return subscription.made;
    subscription.holders.add(held);
    const release = (): void => {
      held.removeEventListener('abort', release);
      subscription.holders.delete(held);
      if (subscription.holders.size > 0) return;
      this.#byUri.delete(uri);
      subscription.ended.abort();
    };
    held.addEventListener('abort', release);
    await subscription.made.catch((refusal) => {
      if (!held.aborted) release();
      throw refusal;
    });
  }

  /** Makes them all again, on a new connection. */
  renew(subscribe: Subscribe): void {
    for (const [uri, subscription] of this.#byUri) {
      subscription.ended = new AbortController();
      subscribe(uri, subscription.ended.signal).catch(() => {});
    }
  }

  #make(uri: string, subscribe: Subscribe): Subscription {
    const ended = new AbortController();
    const subscription = { holders: new Set<AbortSignal>(), ended, made: subscribe(uri, ended.signal) };
    this.#byUri.set(uri, subscription);
    return subscription;
  }
}
