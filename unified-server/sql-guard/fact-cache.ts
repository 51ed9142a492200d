import { CutoverError } from '../../core/errors.ts';
import type { Sql } from '../postgres/sql.ts';
import { type Fact, type Findings, findingsQuery } from './facts.ts';
import type { Policy } from './policy.ts';
import type { Name } from './references.ts';

/** How long a table, or a name that only Postgres or an extension defines, is taken to stay what it was. */
const FRESH_MS = 1000;
const MAX_NAMES = 20_000;

/** Runs our query, and gives its one cell. */
export type Ask = (query: Sql) => Promise<string | null | undefined>;

export interface Explained {
  searchPath: readonly string[];
  /** By the keys that the names came with. */
  facts: ReadonlyMap<string, Fact[]>;
}

/** What one database's catalogue says of names. Views and the product's own functions are looked up on every call. */
export class FactCache {
  readonly #policy: Policy;
  #known = new Map<string, Fact[]>();
  #searchPath: readonly string[] = [];
  #staleAt = 0;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  /** What `explain` would give, where it has nothing to ask. The facts are more than those of these names. */
  recall(names: ReadonlyMap<string, Name>): Explained | undefined {
    if (performance.now() >= this.#staleAt) return undefined;
    for (const key of names.keys()) if (!this.#known.has(key)) return undefined;
    return { searchPath: this.#searchPath, facts: this.#known };
  }

  /** `path` replaces the product's search path. What is found under it is not kept. */
  async explain(names: ReadonlyMap<string, Name>, ask: Ask, path?: readonly string[]): Promise<Explained> {
    const start = performance.now();
    const fresh = path === undefined && start < this.#staleAt;
    const searchPath = this.#searchPath;
    const facts = new Map<string, Fact[]>();
    const missing: [string, Name][] = [];
    for (const [key, name] of names) {
      const known = fresh ? this.#known.get(key) : undefined;
      if (known) facts.set(key, known);
      else missing.push([key, name]);
    }
    if (fresh && missing.length === 0) return { searchPath, facts };

    const cell = await ask(
      findingsQuery(
        missing.map(([, name]) => name),
        this.#policy,
        path,
        path === undefined && !fresh,
      ),
    );
    if (!cell)
      throw new CutoverError('too_large', 'The SQL reaches more definitions than can be checked.', 'Simplify it.');
    const findings = JSON.parse(cell) as Findings;
    if (findings.unmatched.length > 0) {
      // A slip in a denial, or a renamed column, would otherwise open what was meant to be closed.
      const message = `No statement runs while a denial matches nothing in this database: ${findings.unmatched.join(', ')}.`;
      throw new CutoverError('denied', message, 'Correct or remove it in `denyTables` or `denyColumns`.');
    }
    const found = missing.map((): Fact[] => []);
    for (const [position, fact] of findings.facts) found[position - 1]?.push(fact);
    for (const [index, [key]] of missing.entries()) facts.set(key, found[index] as Fact[]);
    if (path !== undefined) return { searchPath: path, facts };

    const moved = findings.searchPath.join('\0') !== this.#searchPath.join('\0');
    if (moved || start >= this.#staleAt || this.#known.size > MAX_NAMES) {
      this.#known = new Map();
      this.#searchPath = findings.searchPath;
      this.#staleAt = start + FRESH_MS;
    }
    // Facts from before the cache was renewed would outstay their time in it.
    if (start + FRESH_MS >= this.#staleAt) {
      for (const [index, [key, name]] of missing.entries()) {
        if (isLasting(name, found[index] as Fact[])) this.#known.set(key, found[index] as Fact[]);
      }
    }
    // What came from the cache was found under another path.
    return moved && fresh ? this.explain(names, ask) : { searchPath: findings.searchPath, facts };
  }
}

function isLasting({ kind }: Name, facts: readonly Fact[]): boolean {
  // A name that means nothing yet may be created at any moment.
  if (facts.length === 0) return kind === 'field' || kind === 'keyword' || kind === 'operator';
  return facts.every(
    (fact) => fact.definition === undefined && (fact.fact !== 'function' || fact.builtIn || fact.extension),
  );
}
