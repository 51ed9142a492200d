import { type Verdict, verdicts } from '../../streams/events.ts';
import type { Result } from '../replay.ts';

const MAX_GROUPS = 100;

/** Results with one verdict and one cause. */
export interface Group {
  count: number;
  /** The first that has an excerpt, or else the first. */
  example: Result;
}

/** All that a report says about a replay. Its size does not depend on the number of calls. */
export class Summary {
  readonly counts = Object.fromEntries(verdicts.map((verdict) => [verdict, 0])) as Record<Verdict, number>;
  /** Each verdict has its own room, so that skipped calls cannot crowd out a mismatch. */
  readonly #groups = new Map(verdicts.map((verdict) => [verdict, new Map<string, Group>()]));
  readonly survivors: Result[] = [];
  total = 0;
  generated = 0;
  planted = 0;
  survived = 0;

  add(result: Result): void {
    const { verdict, from, cause, tool, reason, note, plants } = result;
    this.total++;
    this.counts[verdict]++;
    if (from === 'generated') this.generated++;
    this.planted += plants?.planted ?? 0;
    this.survived += plants?.survived.length ?? 0;
    if (plants?.survived.length && this.survivors.length < MAX_GROUPS) this.survivors.push(result);

    const groups = this.#groups.get(verdict) as Map<string, Group>;
    const key = cause ?? JSON.stringify([tool, reason, note, from === 'generated']);
    const group = groups.get(key);
    if (!group && groups.size < MAX_GROUPS) groups.set(key, { count: 1, example: result });
    if (!group) return;
    group.count++;
    if (result.excerpt && !group.example.excerpt) group.example = result;
  }

  get holds(): boolean {
    return this.counts.mismatch === 0 && this.survived === 0;
  }

  /** The worst verdict first, and within it the largest group. */
  groups(): Group[] {
    return [...this.#groups.values()]
      .reverse()
      .flatMap((groups) => [...groups.values()].sort((one, other) => other.count - one.count));
  }
}
