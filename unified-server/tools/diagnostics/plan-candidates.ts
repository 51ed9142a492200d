import type { Node } from 'libpg-query';
import { CutoverError } from '../../../core/errors.ts';
import { parseStatements } from '../../sql-guard/parse.ts';

const CONDITIONS = ['Filter', 'Index Cond', 'Recheck Cond', 'Hash Cond', 'Merge Cond', 'Join Filter'] as const;
const RANGES = ['<', '<=', '>', '>='];
const MAX_COLUMNS = 4;
/** How a plan writes a subquery's result, which is not SQL. */
const SUBPLAN = /(?:EXISTS|ARRAY)?\((?:hashed )?(?:Sub|Init)Plan \w+\)(?:\.col\d+)?|(?:hashed )?SubPlan \w+/g;
/** From Postgres 17, what comes before a test against a subquery. Read as NOT, it parses and suggests nothing. */
const QUANTIFIER = /\((?:ANY|ALL) /g;

/** A node of `EXPLAIN (VERBOSE, FORMAT JSON)`, which writes every column with its table's alias. */
export type PlanNode = Partial<Record<(typeof CONDITIONS)[number] | 'Schema' | 'Relation Name' | 'Alias', string>> & {
  'Total Cost': number;
  'Sort Key'?: string[];
  Plans?: PlanNode[];
};

export interface Candidate {
  schema: string;
  name: string;
  columns: string[];
  /** Those compared as text, where an index helps only if they are `varchar`. */
  as_text: string[];
  reason: string;
}

interface Column {
  alias: string;
  name: string;
  asText: boolean;
}

type Use = Column & { how: 'equal' | 'range' | 'join' | 'sort' };

/** The B-trees that could serve a plan's filters, joins and sorts: equalities first, then one range or the sort. */
export function candidatesOf(plan: PlanNode): Candidate[] {
  const nodes = flatten(plan);
  const uses = nodes.flatMap((node) => [
    ...CONDITIONS.flatMap((key) => usesIn(clauses('where', node[key])?.whereClause)),
    ...sortUses(node['Sort Key']),
  ]);
  const byAlias = new Map<string, Use[]>();
  for (const use of uses) byAlias.set(use.alias, [...(byAlias.get(use.alias) ?? []), use]);

  return nodes.flatMap(({ Schema: schema, 'Relation Name': name, Alias: alias }) => {
    if (schema === undefined || name === undefined || alias === undefined) return [];
    // Partitions are scanned as t_1, t_2 and so on, while the joins and sorts above them say t.
    const parent = alias.replace(/_\d+$/, '');
    const inherits = parent !== alias && !nodes.some(({ Alias }) => Alias === parent);
    const own = [...(byAlias.get(alias) ?? []), ...(inherits ? (byAlias.get(parent) ?? []) : [])];
    const used = (how: Use['how']): Use[] => own.filter((use) => use.how === how);
    const shapes: [string, Use[]][] = [
      ['filter', [...used('equal'), ...used('range').slice(0, 1)]],
      ['sort', used('sort').length > 0 ? [...used('equal'), ...used('sort')] : []],
      ...used('join').map((use): [string, Use[]] => ['join', [use]]),
    ];
    return shapes
      .filter(([, columns]) => columns.length > 0)
      .map(([purpose, columns]) => ({
        schema,
        name,
        columns: [...new Set(columns.map((column) => column.name))].slice(0, MAX_COLUMNS),
        as_text: columns.filter(({ asText }) => asText).map((column) => column.name),
        reason: `Could serve the ${purpose}.`,
      }));
  });
}

function flatten(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(flatten)];
}

function clauses(keyword: string, text: string | undefined): { whereClause?: Node; sortClause?: Node[] } | undefined {
  if (text === undefined) return undefined;
  try {
    const [statement] = parseStatements(
      `select ${keyword} ${text.replace(SUBPLAN, '($1)').replace(QUANTIFIER, '(NOT ')}`,
    );
    return statement && 'SelectStmt' in statement ? statement.SelectStmt : undefined;
  } catch (error) {
    // A plan's expressions are only mostly SQL. One that is not suggests nothing.
    if (error instanceof CutoverError) return undefined;
    throw error;
  }
}

function usesIn(node: Node | undefined): Use[] {
  if (!node) return [];
  if ('BoolExpr' in node) return node.BoolExpr.boolop === 'AND_EXPR' ? (node.BoolExpr.args ?? []).flatMap(usesIn) : [];
  if ('NullTest' in node) {
    const column = node.NullTest.nulltesttype === 'IS_NULL' && columnIn(node.NullTest.arg);
    return column ? [{ ...column, how: 'equal' }] : [];
  }
  if (!('A_Expr' in node)) return [];
  const { kind, name, lexpr, rexpr } = node.A_Expr;
  const operator = wordsOf(name).at(-1) ?? '';
  if ((kind !== 'AEXPR_OP' && kind !== 'AEXPR_OP_ANY') || (operator !== '=' && !RANGES.includes(operator))) return [];
  const [left, right] = [columnIn(lexpr), kind === 'AEXPR_OP' ? columnIn(rexpr) : undefined];
  if (left && right)
    return left.alias === right.alias ? [] : [left, right].map((column) => ({ ...column, how: 'join' }));
  const column = left ?? right;
  return column ? [{ ...column, how: operator === '=' ? 'equal' : 'range' }] : [];
}

/** An index gives an order only if every key is a column of one table, and all run one way. */
function sortUses(keys: string[] | undefined): Use[] {
  const sorts = (clauses('order by', keys?.join(', '))?.sortClause ?? []).flatMap((key) =>
    'SortBy' in key ? key.SortBy : [],
  );
  const columns = sorts.flatMap(({ node, sortby_dir, sortby_nulls }) => {
    const column = sortby_dir === sorts[0]?.sortby_dir && sortby_nulls === 'SORTBY_NULLS_DEFAULT' && columnIn(node);
    return column || [];
  });
  const fits = columns.length === sorts.length && columns.every(({ alias }) => alias === columns[0]?.alias);
  return fits ? columns.map((column) => ({ ...column, how: 'sort' })) : [];
}

function columnIn(node: Node | undefined, asText = false): Column | undefined {
  if (node && 'TypeCast' in node)
    return wordsOf(node.TypeCast.typeName?.names).at(-1) === 'text' ? columnIn(node.TypeCast.arg, true) : undefined;
  const [alias, name] = node && 'ColumnRef' in node ? wordsOf(node.ColumnRef.fields) : [];
  return alias === undefined || name === undefined ? undefined : { alias, name, asText };
}

function wordsOf(nodes: Node[] | undefined): string[] {
  return (nodes ?? []).flatMap((node) => ('String' in node ? (node.String.sval ?? []) : []));
}
