import { isDeepStrictEqual } from 'node:util';
import type { Reason, Verdict } from '../streams/events.ts';
import type { Answer } from '../unified-server/mcp/tool-source.ts';
import { type Difference, mapThree, same, stableDifferences, type Three } from './difference.ts';
import type { Format, Statement, Table } from './format.ts';
import { type Order, orderOf } from './order.ts';
import { type Reading, readingOf } from './reading.ts';
import { sameRows, stableRowDifferences } from './rows.ts';
import { excuseCells } from './waivers/cells.ts';
import type { Waiver } from './waivers/waiver.ts';

const MAX_DIFFERENCES = 10;

export interface Judgement {
  verdict: Verdict;
  reason?: Reason;
  differences?: Difference[];
  /** The waivers that the verdict rests on. */
  waivers?: Waiver[];
  /** Set where the verdict is evidence. */
  agreement?: Agreement;
}

/** Our answer, and the one of legacy's that it agreed with. */
export interface Agreement {
  legacy: Reading;
  candidate: Reading;
  columnTypes?: Answer['columnTypes'];
}

export function isEvidence({ verdict, agreement }: Judgement): boolean {
  return verdict === 'match' || (verdict === 'waived' && agreement !== undefined);
}

/** What answers to one call are judged by. */
export interface Rules {
  format: Format;
  statement?: Statement;
  /** Columns and keys whose values the tool declares to differ from run to run. */
  volatile?: readonly string[];
  /** Those that cover the call. Only the ones for single cells act here. */
  waivers?: readonly Waiver[];
}

export interface Answers {
  legacy: Answer;
  candidate: Answer;
  /** Without it, legacy is taken to answer the same again. */
  legacyAgain?: Answer;
}

export function compare(answers: Answers, rules: Rules): Judgement {
  const { format, volatile = [] } = rules;
  const read = (answer: Answer): Reading | undefined => readingOf(answer, format, volatile);
  const first = read(answers.legacy);
  const isCopy =
    answers.candidate.outcome === answers.legacy.outcome &&
    isDeepStrictEqual(answers.candidate.result, answers.legacy.result);
  const candidate = isCopy ? first : read(answers.candidate);
  const second = answers.legacyAgain ? read(answers.legacyAgain) : first;

  if (!candidate) {
    if (!first) return { verdict: 'vacuous', reason: 'both_failed' };
    return second
      ? { verdict: 'mismatch', reason: 'candidate_failed' }
      : { verdict: 'inconclusive', reason: 'data_moved' };
  }
  const earlier = first ?? second;
  if (!earlier) return { verdict: 'mismatch', reason: 'legacy_failed' };
  return judgeReadings([earlier, second ?? earlier, candidate], rules, answers.candidate.columnTypes);
}

/** Judges three successful answers: as they are, and where they differ, with the cells that waivers predict. */
export function judgeReadings(readings: Three<Reading>, rules: Rules, columnTypes?: Answer['columnTypes']): Judgement {
  const agreementWith = (legacy: 0 | 1): Agreement => ({
    legacy: readings[legacy],
    candidate: readings[2],
    columnTypes,
  });
  const { equals, ...strict } = judgeStrictly(readings, rules.statement);
  if (equals !== undefined) return { ...strict, agreement: agreementWith(equals) };
  if (strict.verdict === 'vacuous' || !rules.waivers?.some(({ cells }) => cells)) return strict;

  const excused = excuseCells(readings, rules.waivers, { losses: rules.format.losses, columnTypes });
  if (excused.used.length === 0) return strict;
  const { equals: excusedEquals, ...rest } = judgeStrictly(excused.readings, rules.statement);
  if (excusedEquals === undefined) {
    if (strict.verdict === 'inconclusive') return strict;
    return rest.verdict === 'mismatch' ? rest : { ...rest, waivers: excused.used };
  }
  const agreement = excused.comparesCells ? agreementWith(excusedEquals) : undefined;
  return { ...strict, verdict: 'waived', reason: 'values', waivers: excused.used, agreement };
}

/** For a match, `equals` says which of legacy's answers the candidate equals. */
function judgeStrictly(readings: Three<Reading>, statement: Statement | undefined): Judgement & { equals?: 0 | 1 } {
  const [earlier, later, candidate] = readings;
  const equal = (one: Reading, other: Reading): boolean =>
    same(one.frame, other.frame) &&
    (!one.table ||
      !other.table ||
      isDeepStrictEqual(one.table.rows, other.table.rows) ||
      sameRows(one.table, other.table, orderOf(statement, one.table)));
  const equals = equal(earlier, candidate) ? 0 : later !== earlier && equal(later, candidate) ? 1 : undefined;
  if (equals !== undefined) {
    return candidate.empty ? { verdict: 'vacuous', reason: 'both_empty' } : { verdict: 'match', equals };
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
