import { CutoverError } from '../../core/errors.ts';
import type { CallContext } from '../mcp/tool-source.ts';
import { MAX_NAME_LENGTH } from './names.ts';
import type { Offer } from './offer.ts';
import type { Provider } from './provider.ts';
import { admits, collision, type Entry, type Sight, type Table, tableOf } from './table.ts';
import { fits, readingsOf } from './uris.ts';

/** Where a request goes. */
export type Destination = Omit<Entry<unknown>, 'item' | 'prefixed'> & { provider: Provider; item?: unknown };

/** What one caller sees of one endpoint, with the servers behind it. */
export class View {
  readonly providers: ReadonlyMap<string, Provider>;
  readonly sight: Omit<Sight, 'offerOf'>;
  readonly #woken: () => void;
  #offers: Offer[] = [];
  #table: Table | undefined;

  /** `woken` is called whenever servers have been given time to list. */
  constructor(sight: Omit<Sight, 'offerOf'>, providers: ReadonlyMap<string, Provider>, woken: () => void) {
    this.sight = sight;
    this.providers = providers;
    this.#woken = woken;
  }

  /** The same object for as long as no server's lists change. */
  get table(): Table {
    let index = 0;
    for (const { offer } of this.providers.values()) if (offer !== this.#offers[index++]) this.#table = undefined;
    if (!this.#table) {
      this.#offers = [...this.providers.values()].map(({ offer }) => offer);
      this.#table = tableOf({ ...this.sight, offerOf: (server) => (this.providers.get(server) as Provider).offer });
    }
    return this.#table;
  }

  /** Waits only for servers that are starting for the first time, and for those only so long. */
  async awake(context: CallContext): Promise<Table> {
    await Promise.all([...this.providers.values()].map((provider) => provider.wake(context)));
    this.#woken();
    return this.table;
  }

  /** Goes by the table, never by splitting a name. What is hidden reads as unknown. */
  find(kind: keyof Table, name: string, context: CallContext): Destination | Promise<Destination> {
    return this.#lookUp(kind, name) ?? this.#findLate(kind, name, context);
  }

  /** Whether this caller may read this URI on that server, or hear of it, however the server reads it. */
  reaches(provider: Provider, uri: string): boolean {
    const readings = readingsOf(uri, provider.offer);
    return this.sight.paths.some(
      (path) =>
        this.providers.get(path.server) === provider &&
        readings.every((names) => admits(this.sight, path, ...names.map((name) => path.prefix + name))),
    );
  }

  /** The servers that may have a resource which none of them lists, such as one that a tool's result links to. */
  keepersOf(uri: string): Destination[] {
    const listsAny = ({ offer }: Provider): number =>
      Math.sign(offer.resources.length + offer.resourceTemplates.length);
    return [...this.providers]
      .filter(([, provider]) => provider.hasResources && this.reaches(provider, uri))
      .sort(([, one], [, other]) => listsAny(other) - listsAny(one))
      .map(([server, provider]) => ({ server, provider, original: uri, namespaces: [], pin: {} }));
  }

  #lookUp(kind: keyof Table, name: string): Destination | undefined {
    const entry = this.table[kind].get(name) ?? (kind === 'resources' ? this.#byTemplate(name) : undefined);
    if (entry instanceof CutoverError) throw entry;
    return entry && { ...entry, provider: this.providers.get(entry.server) as Provider };
  }

  #byTemplate(uri: string): Entry<unknown> | CutoverError | undefined {
    let found: Entry<object> | undefined;
    for (const [template, entry] of this.table.resourceTemplates) {
      if (!fits(template, uri)) continue;
      if (entry instanceof CutoverError) {
        if (entry.code === 'conflict') return entry;
      } else if (this.reaches(this.providers.get(entry.server) as Provider, uri)) {
        if (found && found.server !== entry.server) return collision(uri.slice(0, 200), found, entry);
        found ??= entry;
      }
    }
    return found && { ...found, original: uri };
  }

  /** Only servers that could have the name are waited for, so that one which hangs slows no other's calls. */
  async #findLate(kind: keyof Table, name: string, context: CallContext): Promise<Destination> {
    const byUri = kind === 'resources' || kind === 'resourceTemplates';
    const { paths } = this.sight;
    const prefixed = paths.filter(
      ({ prefix, settings }) =>
        (!byUri && name.startsWith(prefix)) ||
        Object.entries(settings.tools).some(([tool, override]) => override.name === name && tool.startsWith(prefix)),
    );
    // A URI has no prefix, and a shortened name may have lost part of it.
    const suspects = (byUri || name.length === MAX_NAME_LENGTH ? paths : prefixed).map(
      ({ server }) => this.providers.get(server) as Provider,
    );
    const found = await new Promise<Destination | undefined>((resolve, reject) => {
      const look = async (provider: Provider): Promise<void> => {
        await (provider.wake(context) ?? provider.recheck(context));
        this.#woken();
        const destination = this.#lookUp(kind, name);
        if (destination) resolve(destination);
      };
      Promise.all([...new Set(suspects)].map(look)).then(() => resolve(undefined), reject);
    });
    if (found) return found;

    for (const path of prefixed.filter((one) => admits(this.sight, one, name))) {
      const { error, starting } = this.providers.get(path.server) as Provider;
      if (error)
        throw ['loop', 'busy'].includes(error.code)
          ? error
          : new CutoverError('unavailable', error.message, error.hint);
      if (starting)
        throw new CutoverError('unavailable', `The server ${path.server} has not started yet.`, 'Try again shortly.');
    }
    const [code, what] =
      kind === 'tools' ? (['unknown_tool', 'tool'] as const) : (['not_found', byUri ? 'resource' : 'prompt'] as const);
    throw new CutoverError(code, `No ${what} is named "${name.slice(0, 200)}".`, `\`${what}s/list\` shows them.`);
  }
}
