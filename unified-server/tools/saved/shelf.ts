import type { Clock } from '../../../core/clock.ts';
import { CutoverError } from '../../../core/errors.ts';
import { byText } from '../../../core/names.ts';
import type { Collection, State } from '../../../streams/state.ts';
import type { SavedQuery } from './definition.ts';

export const MAX_PER_OWNER = 500;
const MAX_SHARED = 2000;
/** Long enough for a monthly job to find the name gone, rather than taken by someone else's SQL. */
const RESERVED_DAYS = 35;
/** Stands where an owner does in a key. No token has an empty name. */
const EVERYONE = '';

/** One product's saved queries. An owner has one query of a name, and so have all the shared ones together. */
export class Shelf {
  readonly #product: string;
  readonly #queries: Collection<SavedQuery>;
  /** The last owner of each name that is no longer shared. */
  readonly #reserved: Collection<string>;
  readonly #clock: Clock;

  constructor(state: State, product: string, clock: Clock = Date.now) {
    this.#product = product;
    this.#queries = state.collection('saved-queries');
    this.#reserved = state.collection('saved-query-names');
    this.#clock = clock;
  }

  visibleTo(caller: string): SavedQuery[] {
    return [...this.#under(caller), ...this.#under(EVERYONE)].sort(
      (one, other) => byText(one.name, other.name) || byText(one.owner, other.owner),
    );
  }

  ownedBy(owner: string, name: string): SavedQuery | undefined {
    return this.#queries.get(this.#key(owner, name)) ?? this.#sharedBy(owner, name);
  }

  /** A bare name means the caller's own query, or else the shared one. `owner/name` means that owner's and no other. */
  find(caller: string, written: string): SavedQuery {
    const slash = written.lastIndexOf('/');
    const name = written
      .slice(slash + 1)
      .trim()
      .normalize();
    const owner = slash < 0 ? undefined : written.slice(0, slash);
    const own = (owner ?? caller) === caller ? this.ownedBy(caller, name) : undefined;
    const found = own ?? this.#sharedBy(owner, name);
    if (found) return found;
    const message = `This product has no saved query "${written.slice(0, 201)}".`;
    throw new CutoverError('not_found', message, '`list_saved_queries` shows those that this token can use.');
  }

  /** Throws if another owner holds the shared name. */
  checkName({ owner, name, shared }: SavedQuery): void {
    if (!shared) return;
    const current = this.#sharedBy(undefined, name);
    const holder = current?.owner ?? this.#reserved.get(this.#key(EVERYONE, name)) ?? owner;
    if (holder !== owner)
      throw taken(name, current ? holder : `${holder} for ${RESERVED_DAYS} days after it was last shared`);
  }

  /** Throws unless there is room for all of these, which may replace others. */
  checkRoom(queries: readonly SavedQuery[]): void {
    const shared = this.#under(EVERYONE);
    const check = (all: SavedQuery[], limit: number, who: string): void => {
      if (new Set(all.map(({ name }) => name)).size <= limit) return;
      const message = `${who} at most ${limit} saved queries in ${this.#product}.`;
      throw new CutoverError('too_large', message, 'Delete some that are no longer used.');
    };
    check([...shared, ...queries.filter((query) => query.shared)], MAX_SHARED, 'All owners may share');
    for (const owner of new Set(queries.map((query) => query.owner))) {
      const owned = [...this.#under(owner), ...shared, ...queries].filter((query) => query.owner === owner);
      check(owned, MAX_PER_OWNER, `${owner} may own`);
    }
  }

  /** Adds the query, or replaces its owner's of that name. */
  async save(query: SavedQuery): Promise<void> {
    this.checkName(query);
    this.checkRoom([query]);
    const before = this.ownedBy(query.owner, query.name);
    if (before?.shared === query.shared) return this.#queries.put(this.#keyOf(query), query);
    await this.#create(query);
    if (before) await this.delete(before);
  }

  /** Adds queries that have been checked. If one cannot be added, none stays. */
  async addAll(queries: readonly SavedQuery[]): Promise<void> {
    const results = await Promise.allSettled(queries.map((query) => this.#create(query)));
    const failed = results.find((result) => result.status === 'rejected');
    if (!failed) return;
    await this.takeBack(queries.filter((_, index) => results[index]?.status === 'fulfilled'));
    throw failed.reason;
  }

  /** Undoes `addAll`. */
  async takeBack(queries: readonly SavedQuery[]): Promise<void> {
    await Promise.all(queries.map((query) => this.#queries.delete(this.#keyOf(query))));
  }

  async delete(query: SavedQuery): Promise<void> {
    const key = this.#keyOf(query);
    const expiresAt = this.#clock() + RESERVED_DAYS * 86_400_000;
    if (query.shared) await this.#reserved.put(key, query.owner, { expiresAt });
    await this.#queries.delete(key);
  }

  async #create(query: SavedQuery): Promise<void> {
    if (!(await this.#queries.create(this.#keyOf(query), query))) throw taken(query.name, 'a query saved just now');
  }

  #sharedBy(owner: string | undefined, name: string): SavedQuery | undefined {
    const query = this.#queries.get(this.#key(EVERYONE, name));
    return owner === undefined || query?.owner === owner ? query : undefined;
  }

  #under(holder: string): SavedQuery[] {
    return this.#queries.list(this.#key(holder, '')).map(([, query]) => query);
  }

  #keyOf({ owner, name, shared }: SavedQuery): string {
    return this.#key(shared ? EVERYONE : owner, name);
  }

  #key(holder: string, name: string): string {
    return `${this.#product}/${encodeURIComponent(holder)}/${name}`;
  }
}

function taken(name: string, holder: string): CutoverError {
  return new CutoverError('conflict', `The name "${name}" belongs to ${holder}.`, 'Choose another name.');
}
