import { setTimeout as sleep } from 'node:timers/promises';
import { CutoverError } from '../../core/errors.ts';
import { type Sql, sameTexts } from '../postgres/sql.ts';
import { type Fact, type Findings, findingsQuery } from './facts.ts';
import type { Policy } from './policy.ts';
import type { Name } from './references.ts';
import { isStamped, type Place, placesOf, stampsQuery } from './stamps.ts';

/** How long a table, or a name that only Postgres or an extension defines, is taken to stay what it was. */
const FRESH_MS = 1000;
const MAX_NAMES = 20_000;
/** A cache that has had this many uses, and has no more names than this, is renewed this long before it would lapse. */
const AHEAD = { uses: 100, names: 500, ms: 100 };
/** How long calls wait for a renewal that another call asked for. */
const MAX_WAIT_MS = 100;

/** Runs our query, and gives its one cell. */
export type Ask = (query: Sql) => Promise<string | null | undefined>;

export interface Explained {
  searchPath: readonly string[];
  /** By the keys that the names came with. */
  facts: ReadonlyMap<string, Fact[]>;
  /** Set where all the facts came from the cache. */
  grounds?: Grounds;
}

/** What must still be so for the cache to give the same facts again. */
export interface Grounds {
  /** How often the cache had been emptied. */
  renewals: number;
  places: readonly Place[];
  /** One for each of those. */
  stamps: readonly string[];
}

/** The grounds of two sets of facts together. */
export function joined(one: Grounds | undefined, other: Grounds | undefined): Grounds | undefined {
  if (!one || one.renewals !== other?.renewals) return undefined;
  return { renewals: one.renewals, places: [...one.places, ...other.places], stamps: [...one.stamps, ...other.stamps] };
}

/** What one database's catalogue says of names. Views and the product's own functions are checked on every call. */
export class FactCache {
  readonly #policy: Policy;
  #known = new Map<string, Fact[]>();
  /** Facts that hold only while the places have the stamps, which were taken before they were found. */
  #stamped = new Map<string, { key: string; places: Place[]; stamps?: string[]; facts: Fact[] }>();
  /** Of both. */
  #names = new Map<string, Name>();
  #uses = 0;
  /** Those since it lapsed. */
  #lateUses = 0;
  #lateRenewal: Promise<void> | undefined;
  #searchPath: readonly string[] = [];
  #staleAt = 0;
  #renewals = 0;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** What `explain` would give, where it has nothing to ask. The facts are more than those of these names. */
  recall(names: ReadonlyMap<string, Name>): Explained | undefined {
    if (performance.now() >= this.#staleAt) return undefined;
    for (const key of names.keys()) if (!this.#known.has(key)) return undefined;
    const grounds = { renewals: this.#renewals, places: [], stamps: [] };
    return { searchPath: this.#searchPath, facts: this.#known, grounds };
  }

  /** Whether all that these grounds rest on still holds, apart from their stamps. */
  isCurrent({ renewals }: Grounds): boolean {
    return renewals === this.#renewals && performance.now() < this.#staleAt;
  }

  /** One question covers all the views and functions. */
  async hasStamps({ places, stamps }: Grounds, ask: Ask): Promise<boolean> {
    return sameTexts(stamps, await askStamps(places, ask));
  }

  /**
   * Counts a use, and renews the lasting names at once where calls would otherwise each ask about their own: just before a
   * busy cache lapses, and when a second call finds it lapsed. Gives a promise where that is worth waiting for.
   */
  keepWarm(ask: Ask): Promise<void> | undefined {
    const start = performance.now();
    const canRenew = this.#known.size > 0 && this.#names.size <= AHEAD.names;
    if (start >= this.#staleAt) {
      if (++this.#lateUses !== 2 || !canRenew) return this.#lateRenewal;
      // It goes as this caller's question, which may stand in a queue that other tokens need not wait in.
      const renewal = this.#renewAll(ask, start);
      this.#lateRenewal = Promise.race([renewal, sleep(MAX_WAIT_MS)]);
      return renewal;
    }
    if (++this.#uses >= AHEAD.uses && start >= this.#staleAt - AHEAD.ms && canRenew) {
      this.#uses = Number.NEGATIVE_INFINITY;
      void this.#renewAll(ask, start);
    }
    return undefined;
  }

  /** After a failure the cache stays as it was, and the calls meet the cause themselves. */
  async #renewAll(ask: Ask, start: number): Promise<void> {
    // Not views: the definition of one that nobody needs now could wait for a locked table, and hold a connection.
    const names = [...this.#names].filter(([key]) => this.#known.has(key));
    const findings = await this.#find(names, ask, undefined, true).catch(() => {});
    if (!findings || start + FRESH_MS <= this.#staleAt) return;
    this.#renew(findings.searchPath, start);
    this.#keep(names, findings.found, start);
  }

  /** `path` replaces the product's search path. What is found under it is not kept. */
  async explain(names: ReadonlyMap<string, Name>, ask: Ask, path?: readonly string[]): Promise<Explained> {
    const start = performance.now();
    const fresh = path === undefined && start < this.#staleAt;
    const searchPath = this.#searchPath;
    const facts = new Map<string, Fact[]>();
    const missing: [string, Name][] = [];
    const [lasting, renewals] = [this.#known, this.#renewals];
    const checked = fresh ? [...names.keys()].flatMap((key) => this.#stamped.get(key) ?? []) : [];
    const places = checked.flatMap((kept) => kept.places);
    const grounds = { renewals, places, stamps: await askStamps(places, ask) };
    const unread = [...grounds.stamps];
    const stamps = new Map<string, string[]>();
    for (const kept of checked) {
      const now = unread.splice(0, kept.places.length);
      stamps.set(kept.key, now);
      if (sameTexts(now, kept.stamps)) facts.set(kept.key, kept.facts);
    }
    for (const [key, name] of names) {
      const known = facts.get(key) ?? (fresh ? lasting.get(key) : undefined);
      if (known) facts.set(key, known);
      else missing.push([key, name]);
    }
    if (fresh && missing.length === 0) return { searchPath, facts, grounds };

    const findings = await this.#find(missing, ask, path, path === undefined && !fresh);
    for (const [index, [key]] of missing.entries()) facts.set(key, findings.found[index] as Fact[]);
    if (path !== undefined) return { searchPath: path, facts };

    const moved = !sameTexts(findings.searchPath, this.#searchPath);
    if (moved || start >= this.#staleAt || this.#names.size > MAX_NAMES) this.#renew(findings.searchPath, start);
    // What came from the cache was found under another path, even if another call has since renewed it.
    const isMixed = fresh && !sameTexts(findings.searchPath, searchPath);
    this.#keep(missing, findings.found, start, moved || isMixed ? undefined : stamps);
    return isMixed ? this.explain(names, ask) : { searchPath: findings.searchPath, facts };
  }

  /** Gives the facts of each name, in their order. */
  async #find(
    names: readonly [string, Name][],
    ask: Ask,
    path: readonly string[] | undefined,
    renewing: boolean,
  ): Promise<{ searchPath: string[]; found: Fact[][] }> {
    const wanted = names.map(([, name]) => name);
    const findings = await jsonOf<Findings>(ask, findingsQuery(wanted, this.#policy, path, renewing));
    if (findings.unmatched.length > 0) {
      // A slip in a denial, or a renamed column, would otherwise open what was meant to be closed.
      const message = `No statement runs while a denial matches nothing in this database: ${findings.unmatched.join(', ')}.`;
      throw new CutoverError('denied', message, 'Correct or remove it in `denyTables` or `denyColumns`.');
    }
    const found = names.map((): Fact[] => []);
    for (const [position, fact] of findings.facts) found[position - 1]?.push(fact);
    return { searchPath: findings.searchPath, found };
  }

  #renew(searchPath: readonly string[], askedAt: number): void {
    this.#known = new Map();
    this.#stamped = new Map();
    this.#names = new Map();
    this.#searchPath = searchPath;
    this.#staleAt = askedAt + FRESH_MS;
    this.#uses = 0;
    this.#lateUses = 0;
    this.#lateRenewal = undefined;
    this.#renewals++;
  }

  #keep(names: readonly [string, Name][], found: Fact[][], askedAt: number, stamps?: Map<string, string[]>): void {
    // Facts from before the cache was renewed would outstay their time in it.
    if (askedAt + FRESH_MS < this.#staleAt) return;
    for (const [index, [key, name]] of names.entries()) {
      const facts = found[index] as Fact[];
      // A name that means nothing yet may be created at any moment.
      if (facts.length === 0 && name.kind !== 'field' && name.kind !== 'operator') continue;
      if (!facts.every((fact) => isLasting(fact) || isStamped(name, fact))) continue;
      this.#names.set(key, name);
      if (facts.every(isLasting)) this.#known.set(key, facts);
      else
        this.#stamped.set(key, {
          key,
          places: placesOf(name, facts, this.#searchPath),
          stamps: stamps?.get(key),
          facts,
        });
    }
  }
}

function isLasting(fact: Fact): boolean {
  return fact.definition === undefined && (fact.fact !== 'function' || fact.builtIn || fact.extension !== undefined);
}

async function askStamps(places: readonly Place[], ask: Ask): Promise<string[]> {
  return places.length > 0 ? await jsonOf<string[]>(ask, stampsQuery(places)) : [];
}

async function jsonOf<Json>(ask: Ask, query: Sql): Promise<Json> {
  const cell = await ask(query);
  if (cell) return JSON.parse(cell);
  throw new CutoverError('too_large', 'The SQL reaches more definitions than can be checked.', 'Simplify it.');
}
