import type { Node, SelectStmt } from 'libpg-query';
import { parseStatements } from '../unified-server/sql-guard/parse.ts';
import type { Statement, Table } from './format.ts';
import { SelectList, wordsOf } from './select-list.ts';

const AGGREGATES = new Set(['count', 'sum', 'avg', 'min', 'max', 'bool_and', 'bool_or']);

/** What the SQL promises about the order of an answer's rows, and about which rows it holds. */
export interface Order {
  /** The columns that hold the leading sort keys. Rows that are equal in them form a run of ties. */
  keys: number[];
  /** More decides the order than the answer shows, so no two rows are known to tie. */
  hidden: boolean;
  /** OFFSET may have cut through the first run of ties. */
  openStart: boolean;
  /** LIMIT or truncation may have cut through the last run of ties. */
  openEnd: boolean;
}

/** Without a SELECT to go by, every row has its place. */
const AS_GIVEN: Order = { keys: [], hidden: true, openStart: false, openEnd: false };

export function orderOf(statement: Statement | undefined, table: Table): Order {
  const select = statement?.returnsRows ? selectIn(statement.sql) : undefined;
  if (!statement || !select) return AS_GIVEN;

  const list = new SelectList(select, table);
  const sorts = (select.sortClause ?? []).map((sort) =>
    'SortBy' in sort && sort.SortBy.node ? list.sortColumn(sort.SortBy.node) : undefined,
  );
  const hidden = sorts.includes(undefined);
  const keys = sorts.slice(0, hidden ? sorts.indexOf(undefined) : undefined) as number[];
  if (cannotTie(select, list, keys)) return { keys, hidden, openStart: false, openEnd: false };

  const limit = countOf(select.limitCount, statement.params);
  const offset = countOf(select.limitOffset, statement.params);
  const reached = limit === 'unknown' || (limit !== undefined && table.rows.length >= limit);
  const openEnd = table.truncated || (reached && select.limitOption !== 'LIMIT_OPTION_WITH_TIES');
  return { keys, hidden, openStart: offset !== undefined && offset !== 0, openEnd };
}

/** Judging one call asks again for each planted change. */
let last: { sql: string; select: SelectStmt | undefined } | undefined;

function selectIn(sql: string): SelectStmt | undefined {
  if (last?.sql !== sql) last = { sql, select: parseSelect(sql) };
  return last.select;
}

function parseSelect(sql: string): SelectStmt | undefined {
  try {
    const [node, ...more] = parseStatements(sql);
    return node && more.length === 0 && 'SelectStmt' in node ? node.SelectStmt : undefined;
  } catch {
    return undefined;
  }
}

/** Whether the statement alone shows that no two rows have the same keys: it has one row, or one for each group. */
function cannotTie(select: SelectStmt, list: SelectList, keys: number[]): boolean {
  if (select.larg) return false;
  if (select.groupClause) return select.groupClause.every((group) => keys.includes(list.column(group) ?? -1));
  return list.targets.length > 0 && list.targets.every(({ val }) => isAggregate(val));
}

function isAggregate(node: Node | undefined): boolean {
  if (node && 'TypeCast' in node) return isAggregate(node.TypeCast.arg);
  if (!node || !('FuncCall' in node) || node.FuncCall.over) return false;
  return AGGREGATES.has(wordsOf(node.FuncCall.funcname).join('.'));
}

/** The value of LIMIT or OFFSET. Nothing where there is none, as with `LIMIT ALL`. */
function countOf(node: Node | undefined, params: readonly unknown[]): number | 'unknown' | undefined {
  if (!node) return undefined;
  if ('TypeCast' in node) return countOf(node.TypeCast.arg, params);
  let value: unknown;
  if ('ParamRef' in node) value = params[(node.ParamRef.number ?? 0) - 1];
  if ('A_Const' in node) {
    const { isnull, ival, fval, sval } = node.A_Const;
    // The parser leaves out a zero.
    value = isnull ? null : ival ? (ival.ival ?? 0) : (fval?.fval ?? sval?.sval);
  }
  if (value === null) return undefined;
  return /^\d+$/.test(String(value)) ? Number(String(value)) : 'unknown';
}
