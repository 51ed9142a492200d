import { digestOf } from '../../core/digest.ts';
import type { Principal } from '../access/principal.ts';
import type { Notice } from '../mcp/tool-source.ts';
import type { Provider } from './provider.ts';
import { itemsOf, type Shelf, type Table } from './table.ts';
import type { View } from './view.ts';

/** Another process may switch something, and does not tell this one. */
const POLL_MS = 500;

const NOTICES: Record<string, (keyof Table)[]> = {
  'notifications/tools/list_changed': ['tools'],
  'notifications/prompts/list_changed': ['prompts'],
  'notifications/resources/list_changed': ['resources', 'resourceTemplates'],
};

interface Listener {
  endpoint: string;
  principal: Principal;
  hear(notice: Notice): void;
  /** What it could see when it was last told. */
  table: Table | undefined;
}

/** The clients that wait for notices. Each hears only of what it can see. */
export class Listeners {
  readonly #viewFor: (endpoint: string, principal: Principal) => View | undefined;
  readonly #all = new Set<Listener>();
  readonly #digests = new WeakMap<object, string>();
  #poll: NodeJS.Timeout | undefined;

  constructor(viewFor: (endpoint: string, principal: Principal) => View | undefined) {
    this.#viewFor = viewFor;
  }

  add(endpoint: string, principal: Principal, hear: Listener['hear']): () => void {
    const listener: Listener = { endpoint, principal, hear, table: undefined };
    listener.table = this.#viewOf(listener)?.table;
    this.#all.add(listener);
    this.#poll ??= setInterval(() => this.announceChanges(), POLL_MS).unref();
    return () => this.#all.delete(listener);
  }

  announceChanges(): void {
    for (const listener of this.#all) {
      const [before, now] = [listener.table, this.#viewOf(listener)?.table];
      if (before === now) continue;
      listener.table = now;
      for (const [method, kinds] of Object.entries(NOTICES)) {
        if (kinds.some((kind) => this.#digestOf(before?.[kind]) !== this.#digestOf(now?.[kind])))
          listener.hear({ method });
      }
    }
  }

  /** Passes on what a server said outside any call. */
  pass(from: Provider, notice: Notice): void {
    const uri = notice.params?.uri;
    for (const listener of this.#all) {
      const view = this.#viewOf(listener);
      if (typeof uri === 'string' ? view?.reaches(from, uri) : [...(view?.providers.values() ?? [])].includes(from))
        listener.hear(notice);
    }
  }

  close(): void {
    clearInterval(this.#poll);
    this.#all.clear();
  }

  #viewOf({ endpoint, principal }: Listener): View | undefined {
    return this.#viewFor(endpoint, principal);
  }

  #digestOf(shelf: Shelf<object> = new Map()): string {
    const digest = this.#digests.get(shelf) ?? digestOf(itemsOf(shelf));
    this.#digests.set(shelf, digest);
    return digest;
  }
}
