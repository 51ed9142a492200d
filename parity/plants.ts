import { canonicalJson, ExactNumber, isObject } from '../core/json.ts';
import type { PlantKind } from '../streams/events.ts';
import { same, surplusOf } from './difference.ts';
import type { Table } from './format.ts';
import { type Order, orderOf } from './order.ts';
import type { Reading } from './reading.ts';
import { type Agreement, isEvidence, judgeReadings, type Rules } from './verdict.ts';
import { excuseCells } from './waivers/cells.ts';

interface Plants {
  planted: number;
  survived: PlantKind[];
}

type Rows = unknown[][];

/**
 * Changes our side of two answers that agreed, in one way at a time, and judges them again by the same rules.
 * `seed` chooses the rows and columns, so that different calls try different places.
 */
export function plant(agreement: Agreement, rules: Rules, seed: number): Plants {
  const { legacy, columnTypes } = agreement;
  const survived = new Set<PlantKind>();
  let planted = 0;
  for (const [kind, changed] of changesTo(agreement, rules, seed)) {
    planted++;
    if (isEvidence(judgeReadings([legacy, legacy, changed], rules, columnTypes))) survived.add(kind);
  }
  return { planted, survived: [...survived] };
}

function* changesTo(agreement: Agreement, rules: Rules, seed: number): Iterable<[PlantKind, Reading]> {
  const { legacy, candidate, columnTypes } = agreement;
  const { volatile = [], waivers = [], format } = rules;
  const { table } = candidate;
  if (!table || !legacy.table) {
    const frame = changedValue(candidate.frame, 'last', [...volatile, 'type']);
    if (frame !== undefined) yield ['changed_value', { ...candidate, frame }];
    return;
  }
  const { rows, columns } = table;
  const withRows = (changed: Rows): Reading => ({ ...candidate, table: { ...table, rows: changed } });
  yield ['dropped_row', withRows(rows.toSpliced(seed % rows.length, 1))];

  // A cell that already differs, and is waived, is not known to be right, so a change to it proves nothing.
  const differing = columns.map((_, at) => new Set(surplusOf(textsIn(table, at), textsIn(legacy.table as Table, at))));
  const compared = rotated([...columns.keys()], seed).filter((at) => !volatile.includes(columns[at] as string));
  const agreed = compared.filter((at) => differing[at]?.size === 0);
  const named = new Set(waivers.flatMap(({ cells }) => (cells && 'columns' in cells ? cells.columns : [])));
  const losses = waivers.filter(({ cells }) => cells && 'loss' in cells);
  const suffersLoss = (row: unknown[]): boolean => {
    const alone = withRows([row]);
    return excuseCells([alone, alone, alone], losses, { losses: format.losses, columnTypes }).used.length > 0;
  };

  let changedOne = false;
  for (const column of compared) {
    if (changedOne && !named.has(columns[column] as string)) continue;
    for (const at of rotated([...rows.keys()], seed)) {
      const row = rows[at] as unknown[];
      const last = differing[column]?.has(at) ? undefined : changedValue(row[column], 'last', volatile);
      if (last === undefined) continue;
      // An accepted loss of precision hides a last digit by design. None may hide a first one.
      const cell = suffersLoss(row.with(column, last)) ? changedValue(row[column], 'first', volatile) : last;
      yield ['changed_value', withRows(rows.with(at, row.with(column, cell)))];
      changedOne = true;
      break;
    }
  }

  const swapped = swappedCells(rows, agreed);
  if (swapped) yield ['swapped_cells', withRows(swapped)];
  if (orderShows([legacy.table.rows, rows], orderOf(rules.statement, legacy.table), agreed))
    yield ['changed_order', withRows(rows.toReversed())];
}

function textsIn({ rows }: Table, column: number): string[] {
  return rows.map((row) => canonicalJson(row[column]));
}

function rotated<Item>(items: Item[], by: number): Item[] {
  return [...items.slice(by % items.length), ...items.slice(0, by % items.length)];
}

/** Between two rows that differ in another column too, or else it would only reorder them. Failing that, in one row. */
function swappedCells(rows: Rows, columns: number[]): Rows | undefined {
  const [first = []] = rows;
  for (const [at, row] of rows.entries()) {
    const [column, another] = columns.filter((index) => !same(first[index], row[index]));
    if (column !== undefined && another !== undefined)
      return rows.with(0, first.with(column, row[column])).with(at, row.with(column, first[column]));
  }
  const [one = 0] = columns;
  const other = columns.find((index) => !same(first[one], first[index]));
  return other === undefined ? undefined : rows.with(0, first.with(one, first[other]).with(other, first[one]));
}

function orderShows(answers: Rows[], { hidden, keys }: Order, agreed: number[]): boolean {
  return answers.every((rows) => (hidden ? agreed : keys).some((at) => !same(rows[0]?.[at], rows.at(-1)?.[at])));
}

/** The value with one digit or character changed. Nothing where it holds none. */
function changedValue(value: unknown, end: 'first' | 'last', volatile: readonly string[]): unknown {
  if (typeof value === 'boolean') return !value;
  if (typeof value === 'string') return changedText(value, end);
  if (value instanceof ExactNumber) return new ExactNumber(changedText(value.text, end));
  if (typeof value === 'number') {
    const changed = Number(changedText(String(value), end));
    return changed !== value && Number.isFinite(changed) ? changed : -value;
  }
  if (!Array.isArray(value) && !isObject(value)) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const changed = volatile.includes(key) ? undefined : changedValue(member, end, volatile);
    if (changed !== undefined) return Array.isArray(value) ? value.with(+key, changed) : { ...value, [key]: changed };
  }
  return undefined;
}

function changedText(text: string, end: 'first' | 'last'): string {
  const at = text.search(end === 'first' ? /\d/ : /\d\D*$/);
  if (at >= 0) return text.slice(0, at) + (text[at] === '1' ? '2' : '1') + text.slice(at + 1);
  return (text.startsWith('x') ? 'y' : 'x') + text.slice(1);
}
