import { digestOfText } from '../../core/digest.ts';
import { isObject } from '../../core/json.ts';

/** How many places in the arguments are told apart, and how many values in each. Query shapes have no limit. */
const MAX_TOLD_APART = 1000;

/** By place in the arguments and type: the values that stood there, and the least and greatest of their sizes. */
export type Spreads = Map<string, { values: Set<string>; least: number; most: number }>;

export interface Novelty {
  /** A place, type, value or query shape that no earlier call had. */
  isNew: boolean;
  /** Names each extreme that moved. */
  extremes: string[];
}

/** Notes what a call's arguments show. `shapes` stand for the arguments that have one. */
export function widen(spreads: Spreads, root: string, given: object, shapes: ReadonlyMap<string, string>): Novelty {
  const novelty: Novelty = { isNew: false, extremes: [] };

  function note(place: string, value: string, size: number, limit = MAX_TOLD_APART): void {
    const spread = spreads.get(place) ?? { values: new Set(), least: size, most: size };
    if (spread.values.size === 0 && spreads.size >= limit) return;
    spreads.set(place, spread);
    if (spread.values.size < limit && !spread.values.has(value)) {
      spread.values.add(value);
      novelty.isNew = true;
    }
    if (size < spread.least) novelty.extremes.push(`least ${place}`);
    if (size > spread.most) novelty.extremes.push(`most ${place}`);
    spread.least = Math.min(spread.least, size);
    spread.most = Math.max(spread.most, size);
  }

  function visit(path: string, value: unknown): void {
    if (Array.isArray(value)) {
      note(`${path}:array`, '', value.length);
      for (const item of value) visit(`${path}[]`, item);
    } else if (isObject(value)) {
      note(`${path}:object`, Object.keys(value).sort().join(), 0);
      for (const [name, member] of Object.entries(value)) {
        const shape = value === given && shapes.get(name);
        if (shape) note(`${path}.${name}:sql`, shape, (member as string).length, Number.POSITIVE_INFINITY);
        else visit(`${path}.${name}`, member);
      }
    } else if (typeof value === 'string') {
      note(`${path}:string`, digestOfText(value), value.length);
    } else {
      const size = Number(value);
      note(`${path}:${Number.isInteger(size) ? typeof value : 'fraction'}`, String(value), size);
    }
  }

  visit(root, given);
  return novelty;
}
