import { type Answer, harnessContext, type ToolSource } from '../mcp/tool-source.ts';
import { groups, toolNames } from '../tools/groups.ts';
import { BUILT_IN, OWN_GROUP } from './config.ts';
import { NOTHING, type Offer } from './offer.ts';
import type { Provider } from './provider.ts';

/** The database tools, or one group of them, where a server would stand. */
export class BuiltIn implements Provider {
  offer: Offer = NOTHING;
  readonly error = undefined;
  readonly starting = false;
  readonly closed = false;
  readonly #source: ToolSource;
  readonly #name: string;

  constructor(name: string, source: ToolSource) {
    this.#source = source;
    this.#name = name;
  }

  wake(): Promise<unknown> | undefined {
    return this.offer === NOTHING ? this.#list() : undefined;
  }

  async recheck(): Promise<void> {}

  send<Result>(work: (source: ToolSource) => Promise<Answer<Result>>): Promise<Answer<Result>> {
    return work(this.#source);
  }

  async #list(): Promise<void> {
    const all = await this.#source.listTools(harnessContext());
    const tools = all.filter(({ name }) => this.#has(name));
    if (this.offer === NOTHING) this.offer = { ...NOTHING, tools };
  }

  #has(tool: string): boolean {
    if (this.#name === OWN_GROUP) return !toolNames().includes(tool);
    return groups[this.#name.slice(BUILT_IN.length + 1)]?.some(({ name }) => name === tool) ?? true;
  }
}
