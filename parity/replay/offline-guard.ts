import { CutoverError, toCutoverError } from '../../core/errors.ts';
import { builtInObjection, type Volatility } from '../../unified-server/sql-guard/built-ins.ts';
import { readStatement } from '../../unified-server/sql-guard/read.ts';
import type { Name, References } from '../../unified-server/sql-guard/references.ts';
import * as lists from './built-in-functions.ts';

const setOf = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));
const AS_FIELD = setOf(lists.asField);
const OPERATORS = setOf(lists.operators);
const FUNCTIONS = Object.entries({ i: setOf(lists.immutable), s: setOf(lists.stable), v: setOf(lists.volatile) });
const UNKNOWN = "is not one of Postgres's own, so it may write";
const OLDER_CALL = 'is syntax to a newer Postgres, but to an older one it is a function of yours, which may write';

/** Why SQL is not provably a read, where there is no database to ask. `allowed` names functions that the user trusts. */
export function objectionTo(sql: string, allowed: ReadonlySet<string>): CutoverError | undefined {
  let references: References;
  try {
    ({ references } = readStatement(sql));
  } catch (error) {
    return toCutoverError(error);
  }
  for (const name of references.names.values()) {
    const written = name.schema === undefined ? name.name : `${name.schema}.${name.name}`;
    const why = allowed.has(written) || allowed.has(name.name) ? undefined : objectionToName(name, references);
    if (why)
      return new CutoverError(
        'function_refused',
        `${written} ${why}.`,
        `If it only reads, add --allow-function ${written}.`,
      );
  }
  return undefined;
}

function objectionToName({ kind, schema = 'pg_catalog', name }: Name, { fields }: References): string | undefined {
  if (kind === 'relation' || kind === 'type') return undefined;
  if (schema !== 'pg_catalog') return UNKNOWN;
  if (kind === 'operator') return OPERATORS.has(name) ? undefined : UNKNOWN;
  // Overloads may differ, and the text does not show which one is meant.
  const volatilities = FUNCTIONS.flatMap(([volatility, names]) => (names.has(name) ? (volatility as Volatility) : []));
  if (volatilities.length === 0 && kind === 'keyword') return OLDER_CALL;
  // `t.f` is nearly always a column, but `(x).f` is the usual way to write the call `f(x)` as a field.
  if (volatilities.length === 0) return kind === 'function' || fields.get(name)?.has(undefined) ? UNKNOWN : undefined;
  if (kind === 'field' && !AS_FIELD.has(name)) return undefined;
  return volatilities.map((volatility) => builtInObjection(name, volatility)).find(Boolean);
}
