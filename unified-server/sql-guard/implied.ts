import type { Fact } from './facts.ts';
import type { ImpliedFact } from './implied-facts.ts';
import { keyOf, type Name, type References, referencesOf } from './references.ts';
import type { Occasion } from './syntax.ts';

/**
 * What Postgres runs for the types in a statement without being told to: casts, operator classes and checks.
 * Types are not inferred, so a value from any view or function that is reached may meet an occasion in any other.
 */
export class Implied {
  readonly #occasions = new Set<Occasion>();
  readonly #waiting: ImpliedFact[] = [];
  readonly #taken = new Set<string>();

  meet(occasions: Iterable<Occasion>): void {
    for (const occasion of occasions) this.#occasions.add(occasion).add('operation');
  }

  note(fact: Fact): void {
    if (fact.fact === 'implied') this.#waiting.push(fact);
    if (fact.fact === 'type') this.meet(fact.parts.map((oid) => `cast to ${oid}` as const));
    if (fact.fact !== 'function') return;
    // `to_json` and all that build on it look for a cast to `json`, even one that is only explicit.
    this.meet([fact.name.includes('json') ? 'json' : 'operation']);
    // A body's results and variables are assigned.
    if (fact.definition !== undefined) this.meet(['condition', 'assignment']);
  }

  /** Takes those whose occasion has come, as if a statement had named them. */
  takeDue(): References | undefined {
    const names = new Map<string, Name>();
    for (const { kind, schema, name, when } of this.#waiting) {
      const key = keyOf({ kind, schema, name });
      if (!this.#occasions.has(when) || this.#taken.has(key)) continue;
      this.#taken.add(key);
      names.set(key, { kind, schema, name });
    }
    return names.size > 0 ? { ...referencesOf([]), names } : undefined;
  }
}
