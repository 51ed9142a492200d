import type { Node, ResTarget, SelectStmt } from 'libpg-query';
import type { Table } from './format.ts';

const STAR = '*';

/** Finds which column of an answer, if any, holds the value of an expression in ORDER BY or GROUP BY. */
export class SelectList {
  readonly targets: ResTarget[];
  readonly #table: Table;
  readonly #joins: boolean;

  constructor(select: SelectStmt, table: Table) {
    // A set operation takes its columns from its first arm.
    let arm = select;
    while (arm.larg) arm = arm.larg;
    this.targets = (arm.targetList ?? []).flatMap((node) => ('ResTarget' in node ? [node.ResTarget] : []));
    this.#table = table;
    const from = arm.fromClause ?? [];
    this.#joins = from.length > 1 || from.some((item) => 'JoinExpr' in item);
  }

  /** In ORDER BY, a bare name is an output column before it is an input column. */
  sortColumn(expression: Node): number | undefined {
    const [name, ...more] = pathOf(expression) ?? [];
    const isOutput = name !== undefined && more.length === 0 && this.#table.columns.includes(name);
    return isOutput ? this.#named(name) : this.column(expression);
  }

  column(expression: Node): number | undefined {
    const position = 'A_Const' in expression ? expression.A_Const.ival?.ival : undefined;
    if (position !== undefined) return this.#table.positional ? position - 1 : this.#ofTarget(position - 1, true);
    const index = this.targets.findIndex(({ val }) => val && sameExpression(val, expression));
    if (index >= 0) return this.#ofTarget(index);
    if ('CollateClause' in expression) {
      const { arg } = expression.CollateClause;
      return arg && !('A_Const' in arg) ? this.column(arg) : undefined;
    }
    return this.#underStar(pathOf(expression) ?? []);
  }

  #ofTarget(index: number, isPosition = false): number | undefined {
    const { columns, positional } = this.#table;
    const starBefore = this.targets.slice(0, index).some(isStar);
    if (positional && !starBefore) return index;
    if (positional && !this.targets.slice(index).some(isStar)) return columns.length - this.targets.length + index;
    const target = this.targets[index];
    const name = target && nameOf(target);
    return name === undefined || (isPosition && starBefore) ? undefined : this.#named(name);
  }

  #underStar(path: string[]): number | undefined {
    const name = path.at(-1);
    if (name === undefined || this.targets.some((target) => nameOf(target) === name)) return undefined;
    const stars = this.targets.map(({ val }) => pathOf(val) ?? []).filter((star) => star.at(-1) === STAR);
    return stars.some((star) => star.length === 1 || star.at(-2) === path.at(-2)) ? this.#named(name) : undefined;
  }

  #named(name: string): number | undefined {
    const { columns, positional } = this.#table;
    const index = columns.indexOf(name);
    if (index < 0 || index !== columns.lastIndexOf(name)) return undefined;
    // In a row that is an object, a later column of the same name has overwritten an earlier one.
    const givers = this.targets.filter((target) => isStar(target) || nameOf(target) === name);
    const ambiguous = givers.length > 1 || (this.#joins && givers.some(isStar));
    return positional || !ambiguous ? index : undefined;
  }
}

function pathOf(node: Node | undefined): string[] | undefined {
  return node && 'ColumnRef' in node ? wordsOf(node.ColumnRef.fields) : undefined;
}

export function wordsOf(nodes: Node[] = []): string[] {
  return nodes.map((node) => ('String' in node ? (node.String.sval ?? '') : STAR));
}

function isStar({ val }: ResTarget): boolean {
  const parts = val && 'A_Indirection' in val ? wordsOf(val.A_Indirection.indirection) : pathOf(val);
  return parts?.at(-1) === STAR;
}

function nameOf({ name, val }: ResTarget): string | undefined {
  if (name !== undefined || !val) return name;
  if ('TypeCast' in val) return nameOf({ val: val.TypeCast.arg });
  return ('FuncCall' in val ? wordsOf(val.FuncCall.funcname) : pathOf(val))?.at(-1);
}

function sameExpression(one: Node, other: Node): boolean {
  const [first, second] = [pathOf(one), pathOf(other)];
  // Postgres accepts a column without its table only where there is one such column.
  if (first && second && (first.length === 1 || second.length === 1)) return first.at(-1) === second.at(-1);
  return withoutPlaces(one) === withoutPlaces(other);
}

function withoutPlaces(node: Node): string {
  return JSON.stringify(node, (key, value) => (/location$|list_(start|end)$/.test(key) ? undefined : value));
}
