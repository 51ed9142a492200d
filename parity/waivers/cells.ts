import { mapThree, same, type Three } from '../difference.ts';
import type { Table } from '../format.ts';
import type { Loss } from '../loss.ts';
import type { Reading } from '../reading.ts';
import type { Waiver } from './waiver.ts';

const WAIVED = '(waived)';

export interface CellContext {
  losses?: readonly Loss[];
  columnTypes?: ReadonlyMap<string, string>;
}

export interface Excused {
  readings: Three<Reading>;
  /** The waivers that had a cell to act on. */
  used: Waiver[];
  /** Whether any column is still compared. */
  comparesCells: boolean;
}

/** Turns each of our cells into what the waivers predict for legacy, and blanks the columns that they leave open. */
export function excuseCells(
  readings: Three<Reading>,
  waivers: readonly Waiver[],
  { losses = [], columnTypes }: CellContext,
): Excused {
  const columns = readings[2].table?.columns ?? [];
  const used = new Set<Waiver>();
  const open = new Set<string>();
  const steps: [Waiver, (cell: unknown, column: string) => unknown][] = [];
  for (const loss of losses) {
    // One loss happens once, however many waivers accept it.
    const waiver = waivers.find(({ cells }) => cells && 'loss' in cells && cells.loss === loss.name);
    if (!waiver?.cells || !('loss' in waiver.cells)) continue;
    const { timeZone } = waiver.cells;
    steps.push([waiver, (cell, column) => loss.predict(cell, { type: columnTypes?.get(column), timeZone })]);
  }
  for (const waiver of waivers) {
    const { cells } = waiver;
    if (!cells || 'loss' in cells) continue;
    const named = cells.columns.filter((name) => columns.includes(name));
    if ('legacy' in cells) {
      steps.push([waiver, (cell, name) => (named.includes(name) && same(cell, cells.candidate) ? cells.legacy : cell)]);
    } else if (named.length > 0) {
      used.add(waiver);
      for (const name of named) open.add(name);
    }
  }

  const predicted = (ours: unknown, column: string): unknown =>
    steps.reduce((cell, [waiver, step]) => {
      const next = step(cell, column);
      if (!same(next, cell)) used.add(waiver);
      return next;
    }, ours);
  const blanked = (reading: Reading): Reading =>
    open.size === 0 ? reading : mapCells(reading, (cell, column) => (open.has(column) ? WAIVED : cell));
  return {
    readings: mapThree([readings[0], readings[1], mapCells(readings[2], predicted)], blanked),
    used: [...used],
    comparesCells: columns.some((name) => !open.has(name)),
  };
}

function mapCells(reading: Reading, map: (cell: unknown, column: string) => unknown): Reading {
  if (!reading.table) return reading;
  const { columns, rows } = reading.table;
  const table: Table = {
    ...reading.table,
    rows: rows.map((row) => row.map((cell, index) => map(cell, columns[index] as string))),
  };
  return { ...reading, table };
}
