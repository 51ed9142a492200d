/**
 * A Map for what comes and goes with every call. V8 links each table that a Map has outgrown to the next, entries and
 * all, so a plain one keeps finished calls alive until a major collection. Here only empty boxes stay behind.
 */
export class Roster<Key, Value> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    this.#boxes.set(key, { value });
  }

  /** Removes a value, and gives it. */
  take(key: Key): Value | undefined {
    const box = this.#boxes.get(key);
    if (!box) return undefined;
    const { value } = box;
    box.value = undefined;
    this.#boxes.delete(key);
    return value;
  }

  /** The oldest first. */
  keys(): IterableIterator<Key> {
    return this.#boxes.keys();
  }

  *values(): IterableIterator<Value> {
    for (const { value } of this.#boxes.values()) yield value as Value;
  }
}
