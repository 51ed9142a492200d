import { type CreateFunctionStmt, parsePlPgSQLSync } from 'libpg-query';
import { isObject } from '../../core/json.ts';
import type { FunctionFact } from './facts.ts';
import { parseStatements } from './parse.ts';
import { splitName } from './policy.ts';

/** PL/pgSQL's `parseMode`. Above these come the forms of an assignment. */
const WHOLE_STATEMENT = 0;
const EXPRESSION = 2;

/** The syntax trees of all that a SQL or PL/pgSQL function runs. Throws, with the reason, if that cannot be known. */
export function bodyOf({ definition = '', language }: FunctionFact): unknown[] {
  const [created] = parseStatements(definition) as { CreateFunctionStmt: CreateFunctionStmt }[];
  const { parameters = [], options = [], sql_body } = created?.CreateFunctionStmt ?? {};
  const defaults = parameters.map(
    (parameter) => 'FunctionParameter' in parameter && parameter.FunctionParameter.defexpr,
  );
  if (language === 'plpgsql')
    return [...defaults, ...queriesIn(parsePlPgSQLSync(definition)).flatMap(parseStatements)].filter(Boolean);
  // `RETURN expression` and `BEGIN ATOMIC` bodies come already parsed.
  if (sql_body) return [...defaults, 'ReturnStmt' in sql_body ? sql_body.ReturnStmt : sql_body].filter(Boolean);
  const source = options.flatMap((option) =>
    'DefElem' in option && option.DefElem.defname === 'as' ? stringsIn(option.DefElem.arg) : [],
  );
  return [...defaults, ...source.flatMap(parseStatements)].filter(Boolean);
}

/** The schemas in a function's `SET search_path`. */
export function schemasIn(setting: string): string[] {
  const written = setting.match(/"(?:[^"]|"")*"|[^,\s]+/g) ?? [];
  if (written.some((schema) => schema.includes('$user'))) throw new Error('its search path depends on the role');
  return written.flatMap((schema) => (schema.startsWith('"') ? splitName(schema) : schema.toLowerCase()));
}

function stringsIn(node: unknown): string[] {
  if (typeof node === 'string') return [node];
  return typeof node === 'object' && node !== null ? Object.values(node).flatMap(stringsIn) : [];
}

function queriesIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(queriesIn);
  if (!isObject(node)) return [];
  return Object.entries(node).flatMap(([key, value]) => {
    if (/^(PLpgSQL_stmt_dyn|dynquery$)/.test(key)) throw new Error('it builds SQL while it runs');
    if (key !== 'PLpgSQL_expr') return queriesIn(value);
    const { query, parseMode = WHOLE_STATEMENT } = value as { query: string; parseMode?: number };
    if (parseMode === WHOLE_STATEMENT) return query;
    return `select ${parseMode === EXPRESSION ? query : query.replace(':=', ',')}`;
  });
}
