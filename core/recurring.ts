import { LRUCache } from 'lru-cache';

/**
 * A bounded cache that keeps a value only when its key comes a second time. Keeping each one-off would push out those
 * that recur, and cost more in garbage collection than the cache saves.
 */
export class Recurring<Value extends object> {
  readonly #kept: LRUCache<string, Value>;
  #seen = new Set<string>();

  constructor(max: number) {
    this.#kept = new LRUCache({ max });
  }

  get(key: string): Value | undefined {
    return this.#kept.get(key);
  }

  offer(key: string, value: Value): void {
    if (this.#seen.has(key) || this.#kept.has(key)) this.#kept.set(key, value);
    else if (this.#seen.add(key).size > this.#kept.max) this.#seen = new Set();
  }
}
