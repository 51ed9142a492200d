import { parseStatements } from '../../unified-server/sql-guard/parse.ts';

/** Each trait, and the key that shows it anywhere in the parse tree. */
const KEYS = {
  offset: 'limitOffset',
  limit: 'limitCount',
  with: 'withClause',
  window: 'over',
  distinct: 'distinctClause',
  'group-by': 'groupClause',
  'order-by': 'sortClause',
  join: 'JoinExpr',
  subquery: 'SubLink',
  parameters: 'ParamRef',
  explain: 'ExplainStmt',
  show: 'VariableShowStmt',
} as const;

export type SqlTrait = keyof typeof KEYS;
export const sqlTraits = Object.keys(KEYS) as SqlTrait[];

/** A word in a string or a comment is no trait, and SQL that does not parse has none. */
export function traitsOf(sql: string | undefined): SqlTrait[] {
  const keys = new Set<string>();
  const pending: unknown[] = [];
  try {
    pending.push(parseStatements(sql ?? ''));
  } catch {
    return [];
  }
  for (const node of pending) {
    for (const [key, member] of Object.entries(node as object)) {
      keys.add(key);
      if (typeof member === 'object' && member !== null) pending.push(member);
    }
  }
  return sqlTraits.filter((trait) => keys.has(KEYS[trait]));
}
