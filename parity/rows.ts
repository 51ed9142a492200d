import { canonicalJson } from '../core/json.ts';
import {
  countsOf,
  type Difference,
  kindOf,
  lostFrom,
  mapThree,
  same,
  stableDifferences,
  surplusOf,
  type Three,
} from './difference.ts';
import type { Table } from './format.ts';
import type { Order } from './order.ts';

const MAX_PARTNERS = 1000;

/** A row, with its place in the answer. */
interface Row {
  at: number;
  cells: unknown[];
}

/** Whether two tables with the same columns are the same answer, by what the SQL promises about order. */
export function sameRows(one: Table, other: Table, order: Order): boolean {
  if (one.rows.length !== other.rows.length) return false;
  const [first, second] = [rowsOf(one), rowsOf(other)];
  const all = [...one.columns.keys()];
  if (order.hidden) return same(textsOf(first, all), textsOf(second, all));
  return (
    sameBag(textsOf(first, all), textsOf(second, all)) && same(textsOf(first, order.keys), textsOf(second, order.keys))
  );
}

/** What the candidate has otherwise, although neither moving data nor an open choice of rows explains it. */
export function* stableRowDifferences(tables: Three<Table>, order: Order): Iterable<Difference> {
  const { columns } = tables[0];
  const rows = mapThree(tables, rowsOf);
  const [count, countAgain, candidateCount] = mapThree(rows, ({ length }) => length);
  if (count === countAgain && count !== candidateCount) {
    const [theirs, , ours] = mapThree(rows, (list) => textsOf(list, [...columns.keys()]));
    const place = { legacy: surplusOf(theirs, ours)[0], candidate: surplusOf(ours, theirs)[0], columns: [] };
    yield { reason: 'row_count', path: 'rows.length', legacy: count, candidate: candidateCount, place };
    return;
  }

  const keys = mapThree(rows, (list) => textsOf(list, order.keys));
  const keysHeld = same(keys[0], keys[1]);
  const closed = mapThree(rows, (list) => withoutOpenTies(list, order));
  const compared: Three<Row[]> = [closed[0], closed[1], rows[2]];
  const all = [...columns.keys()];
  const { steady, partlySteady } = steadyColumns(closed[0], closed[1], all);
  // Where the window on the rows moved, a part of a row can be in both of legacy's answers by chance.
  const windowMoved = !keysHeld && (order.openStart || order.openEnd);

  yield* lostRows(compared, all, columns);
  if (!windowMoved) {
    if (partlySteady.length < all.length) yield* lostRows(compared, partlySteady, columns);
    if (steady.length < partlySteady.length) yield* lostRows(compared, steady, columns);
    if (steady.length < all.length) yield* withinMovingRows(compared, steady, columns);
  }
  if (keysHeld) yield* firstOutOfPlace(rows, order.keys);
  yield* outOfOrder(rows, closed[0].length > 0 ? partlySteady : all, order);
  yield* changedKinds(rows, columns);
}

function rowsOf({ rows }: Table): Row[] {
  return rows.map((cells, at) => ({ at, cells }));
}

function textsOf(rows: Row[], columns: number[]): string[] {
  return rows.map(({ cells }) => canonicalJson(columns.map((column) => cells[column])));
}

function sameBag(one: string[], other: string[]): boolean {
  return one.length === other.length && surplusOf(one, other).length === 0;
}

/** The rows that every right answer must hold. Without sort keys, all rows are one run of ties. */
function withoutOpenTies(rows: Row[], { keys, openStart, openEnd }: Order): Row[] {
  const texts = textsOf(rows, keys);
  return rows.filter((_, at) => !(openStart && texts[at] === texts[0]) && !(openEnd && texts[at] === texts.at(-1)));
}

/** The columns in which legacy gave all the same values twice, and those in which it gave some. */
function steadyColumns(first: Row[], second: Row[], all: number[]): { steady: number[]; partlySteady: number[] } {
  const moved = all.map((column) => surplusOf(textsOf(first, [column]), textsOf(second, [column])).length);
  return {
    steady: all.filter((column) => moved[column] === 0),
    partlySteady: all.filter((column) => moved[column] === 0 || (moved[column] as number) < first.length),
  };
}

function* lostRows(rows: Three<Row[]>, columns: number[], names: string[]): Iterable<Difference> {
  if (columns.length === 0) return;
  const texts = mapThree(rows, (list) => textsOf(list, columns));
  const strangers = surplusOf(texts[2], texts[0]);
  for (const [nth, index] of lostFrom(texts).entries()) {
    const { at, cells } = rows[0][index] as Row;
    const partner = rows[2][nearest(cells, strangers, nth, rows[2])];
    const theirs = partner?.cells;
    const changed = columns.filter((column) => !same(cells[column], theirs?.[column]));
    const [column] = changed;
    const place = { legacy: at, candidate: partner?.at, columns: changed };
    yield theirs && column !== undefined && changed.length === 1
      ? {
          reason: 'values',
          path: `rows[${at}].${names[column]}`,
          legacy: cells[column],
          candidate: theirs[column],
          place,
        }
      : { reason: 'values', path: `rows[${at}]`, legacy: cells, candidate: theirs, place };
  }
}

/** The stranger that shares the most cells with a lost row: most likely that same row, changed. */
function nearest(cells: unknown[], strangers: number[], nth: number, rows: Row[]): number {
  const shared = (index: number): number => cells.filter((cell, at) => same(cell, rows[index]?.cells[at])).length;
  const tried = [...strangers.slice(nth, nth + 1), ...strangers.slice(0, MAX_PARTNERS)];
  return tried.reduce((best, index) => (shared(index) > shared(best) ? index : best), tried[0] ?? -1);
}

/** Follows each row that its steady columns identify, since one cell, or a part of one, may move while others stay. */
function* withinMovingRows(rows: Three<Row[]>, steady: number[], names: string[]): Iterable<Difference> {
  const identified = mapThree(rows, (list) => {
    const texts = textsOf(list, steady);
    const counts = countsOf(texts);
    return new Map(texts.flatMap((text, index) => (counts.get(text) === 1 ? [[text, list[index] as Row]] : [])));
  });
  for (const [identity, { at }] of identified[0]) {
    const versions = mapThree(identified, (byIdentity) => byIdentity.get(identity)?.cells);
    if (versions.includes(undefined)) continue;
    for (const [column, name] of names.entries()) {
      const cells = mapThree(versions, (version) => version?.[column]);
      const place = { legacy: at, candidate: identified[2].get(identity)?.at, columns: [column] };
      for (const found of stableDifferences(cells, 'values', `rows[${at}].${name}`)) yield { ...found, place };
    }
  }
}

/** Where legacy gave these columns in one order twice, and the candidate does not. */
function* firstOutOfPlace(rows: Three<Row[]>, columns: number[]): Iterable<Difference> {
  const [first, second, candidate] = mapThree(rows, (list) => textsOf(list, columns));
  const index = same(first, second) ? first.findIndex((text, place) => text !== candidate[place]) : -1;
  const row = rows[0][index];
  const reason = sameBag(first, candidate) ? 'order' : 'values';
  if (!row) return;
  const ours = rows[2][index];
  const changed = columns.filter((column) => !same(row.cells[column], ours?.cells[column]));
  const place = { legacy: row.at, candidate: ours?.at, columns: changed };
  yield { reason, path: `rows[${row.at}]`, legacy: row.cells, candidate: ours?.cells, place };
}

/** The rows that all three answers share must keep their order, whatever came and went between them. */
function outOfOrder(rows: Three<Row[]>, columns: number[], order: Order): Iterable<Difference> {
  const counts = mapThree(rows, (list) => countsOf(textsOf(list, columns)));
  const shared = mapThree(rows, (list) => {
    const texts = textsOf(list, columns).map((text) => counts.map((count) => count.get(text)));
    return list.filter((_, index) => new Set(texts[index]).size === 1);
  });
  return firstOutOfPlace(shared, order.hidden ? columns : order.keys.filter((key) => columns.includes(key)));
}

/** Whichever rows were chosen, a column of numbers does not become one of strings. */
function* changedKinds(rows: Three<Row[]>, names: string[]): Iterable<Difference> {
  for (const [column, name] of names.entries()) {
    const [first, second, candidate] = mapThree(rows, (list) =>
      [...new Set(list.map(({ cells }) => kindOf(cells[column])))].filter((kind) => kind !== 'null'),
    );
    if (first.length === 1 && same(first, second) && candidate.length > 0 && !same(first, candidate)) {
      yield { reason: 'format', path: `rows[*].${name}`, legacy: first, candidate };
    }
  }
}
