import type { Reason, Verdict } from '../streams/events.ts';
import type { Answer } from '../unified-server/mcp/tool-source.ts';
import { type Difference, mapThree, same, stableDifferences, type Three } from './difference.ts';
import type { Format, Statement, Table } from './format.ts';
import { type Order, orderOf } from './order.ts';
import { type Reading, readingOf } from './reading.ts';
import { sameRows, stableRowDifferences } from './rows.ts';

export const MAX_DIFFERENCES = 10;

export interface Judgement {
  verdict: Verdict;
  reason?: Reason;
  differences?: Difference[];
}

/** What answers to one call are judged by. */
export interface Rules {
  format: Format;
  statement?: Statement;
  /** Columns and keys whose values the tool declares to differ from run to run. */
  volatile?: readonly string[];
}

export interface Answers {
  legacy: Answer;
  candidate: Answer;
  /** Without it, legacy is taken to answer the same again. */
  legacyAgain?: Answer;
}

export function compare(answers: Answers, { format, statement, volatile = [] }: Rules): Judgement {
  const read = (answer: Answer): Reading | undefined => readingOf(answer, format, volatile);
  const first = read(answers.legacy);
  const candidate = read(answers.candidate);
  const second = answers.legacyAgain ? read(answers.legacyAgain) : first;

  if (!candidate) {
    if (!first) return { verdict: 'vacuous', reason: 'both_failed' };
    return second
      ? { verdict: 'mismatch', reason: 'candidate_failed' }
      : { verdict: 'inconclusive', reason: 'data_moved' };
  }
  const earlier = first ?? second;
  if (!earlier) return { verdict: 'mismatch', reason: 'legacy_failed' };
  const later = second ?? earlier;

  const equal = (one: Reading, other: Reading): boolean =>
    same(one.frame, other.frame) &&
    (!one.table || !other.table || sameRows(one.table, other.table, orderOf(statement, one.table)));
  if (equal(earlier, candidate) || (later !== earlier && equal(later, candidate))) {
    return candidate.empty ? { verdict: 'vacuous', reason: 'both_empty' } : { verdict: 'match' };
  }

  const order = earlier.table && orderOf(statement, earlier.table);
  const differences = firstOf(differencesIn([earlier, later, candidate], order));
  if (differences[0]) return { verdict: 'mismatch', reason: differences[0].reason, differences };
  if (later !== earlier && !equal(earlier, later)) return { verdict: 'inconclusive', reason: 'data_moved' };
  if (order?.openStart || order?.openEnd) return { verdict: 'inconclusive', reason: 'rows_open' };
  return { verdict: 'mismatch', reason: 'values' };
}

function* differencesIn(readings: Three<Reading>, order: Order | undefined): Iterable<Difference> {
  const frames = mapThree(readings, ({ frame }) => frame);
  const tables = mapThree(readings, ({ table }) => table);
  yield* stableDifferences(frames, tables.some(Boolean) ? 'format' : 'values', '', 2);
  if (order && tables.every((table) => same(table?.columns, tables[0]?.columns))) {
    yield* stableRowDifferences(tables as Three<Table>, order);
  }
}

function firstOf(differences: Iterable<Difference>): Difference[] {
  const byPath = new Map<string, Difference>();
  for (const difference of differences) {
    if (!byPath.has(difference.path)) byPath.set(difference.path, difference);
    if (byPath.size === MAX_DIFFERENCES) break;
  }
  return [...byPath.values()];
}
