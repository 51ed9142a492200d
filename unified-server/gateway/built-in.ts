import { type Answer, harnessContext, type ToolSource } from '../mcp/tool-source.ts';
import { groups } from '../tools/groups.ts';
import { BUILT_IN } from './config.ts';
import type { Provider } from './link.ts';
import { NOTHING, type Offer } from './offer.ts';

/** The database tools, or one group of them, where a server would stand. */
export class BuiltIn implements Provider {
  offer: Offer = NOTHING;
  readonly error = undefined;
  readonly starting = false;
  readonly closed = false;
  readonly #source: ToolSource;
  readonly #group: string | undefined;

  constructor(name: string, source: ToolSource) {
    this.#source = source;
    this.#group = name === BUILT_IN ? undefined : name.slice(BUILT_IN.length + 1);
  }

  wake(): Promise<unknown> | undefined {
    return this.offer === NOTHING ? this.#list() : undefined;
  }

  async recheck(): Promise<void> {}

  send<Result>(work: (source: ToolSource) => Promise<Answer<Result>>): Promise<Answer<Result>> {
    return work(this.#source);
  }

  async #list(): Promise<void> {
    const members = this.#group === undefined ? undefined : groups[this.#group];
    const all = await this.#source.listTools(harnessContext());
    const tools = all.filter(({ name }) => members?.some((member) => member.name === name) ?? true);
    if (this.offer === NOTHING) this.offer = { ...NOTHING, tools };
  }
}
