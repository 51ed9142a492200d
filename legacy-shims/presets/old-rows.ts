import { canonicalJson } from '../../core/json.ts';
import type { Driver } from '../values/driver.ts';
import type { TypedRows } from './our-tools.ts';

/** Our rows with a driver's forms of value, under names that are all different. */
export interface OldRows {
  names: string[];
  rows: unknown[][];
  columnTypes: Map<string, string>;
}

export function oldRows({ columns, rows }: TypedRows, driver: Driver | undefined): OldRows {
  const names = distinctNames(columns.map(({ name }) => name));
  const converters = driver && columns.map(({ type }) => driver.converterOf(type));
  return {
    names,
    rows: converters ? rows.map((row) => converters.map((convert, index) => convert(row[index]))) : rows,
    columnTypes: new Map(columns.map(({ type }, index) => [names[index] as string, type])),
  };
}

/** The first of each name keeps it. The others become `name_1`, `name_2` and so on, where those are free. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const lastSuffix = new Map<string, number>();
  return names.map((name) => {
    let suffix = lastSuffix.get(name) ?? 0;
    if (lastSuffix.has(name)) {
      do suffix++;
      while (taken.has(`${name}_${suffix}`));
      taken.add(`${name}_${suffix}`);
    }
    lastSuffix.set(name, suffix);
    return suffix === 0 ? name : `${name}_${suffix}`;
  });
}

/**
 * Where rows are objects, the last column of a name takes the place of the first. Those that it would overwrite move
 * to the end, unless they only repeat it.
 */
export function lastNameWins(table: TypedRows): TypedRows {
  const { columns, rows } = table;
  const last = new Map(columns.map(({ name }, index) => [name, index]));
  if (last.size === columns.length) return table;
  const overwritten = columns.flatMap(({ name }, index) => {
    const winner = last.get(name) as number;
    return rows.some((row) => index !== winner && canonicalJson(row[index]) !== canonicalJson(row[winner]))
      ? index
      : [];
  });
  const order = [...last.values(), ...overwritten];
  const pick = <Item>(items: Item[]): Item[] => order.map((index) => items[index] as Item);
  return { ...table, columns: pick(columns), rows: rows.map(pick) };
}
