import { createHash } from 'node:crypto';

/** Seeded choices for the constants of a query. */
export interface Dice {
  /** Both ends are included. */
  between(low: number, high: number): number;
  oneOf(choices: readonly string[]): string;
  /** A day in the first ten months of 2026, so that a window of weeks after it still has data. */
  day(): string;
}

export type QueryShape = (dice: Dice) => string;

/** Takes the shapes in turn, so that even a short list has them all. The same seed gives the same list. */
export function distinctQueries(shapes: QueryShape[], count: number, seed: string): string[] {
  const dice = seededDice(seed);
  const queries = new Set<string>();
  for (let round = 0; queries.size < count; round++) {
    if (round > count + 100) throw new RangeError(`These shapes do not give ${count} distinct queries.`);
    for (const shape of shapes) queries.add(shape(dice).replace(/\s+/g, ' '));
  }
  return [...queries].slice(0, count);
}

function seededDice(seed: string): Dice {
  let rolls = 0;
  const between = (low: number, high: number): number =>
    low + (createHash('sha256').update(`${seed} ${rolls++}`).digest().readUInt32BE() % (high - low + 1));
  return {
    between,
    oneOf: (choices) => choices[between(0, choices.length - 1)] ?? '',
    day: () => new Date(Date.UTC(2026, 0, between(1, 304))).toISOString().slice(0, 10),
  };
}
