import { type CreateFunctionStmt, type Node, parsePlPgSQLSync } from 'libpg-query';
import { isObject } from '../../core/json.ts';
import type { FunctionFact } from './facts.ts';
import { parseStatements } from './parse.ts';
import { splitName } from './policy.ts';
import { type References, referencesOf } from './references.ts';

/** PL/pgSQL's `parseMode`. Above these come the forms of an assignment. */
const WHOLE_STATEMENT = 0;
const EXPRESSION = 2;
/** The `:=` or `=` of an assignment: the first that is not in a subscript. */
const ASSIGNS = /:?=(?<!\[[^\]]*)/;

/** All that a SQL or PL/pgSQL function reaches. Throws, with the reason, if that cannot be known. */
export function referencesOfBody({ definition = '', language }: FunctionFact): References {
  const [statement] = parseStatements(definition) as { CreateFunctionStmt: CreateFunctionStmt }[];
  const created = statement?.CreateFunctionStmt ?? {};
  if (created.options?.some(changesQuoting)) throw new Error('it changes how its strings are read');
  const parameters = (created.parameters ?? []).flatMap((node) =>
    'FunctionParameter' in node ? node.FunctionParameter : [],
  );
  const defaults = parameters.flatMap(({ defexpr }) => defexpr ?? []);
  if (language === 'plpgsql')
    return referencesOf([...defaults, ...queriesIn(parsePlPgSQLSync(definition)).flatMap(parseStatements)]);
  const references = referencesOf([...defaults, ...sqlBodyOf(created)]);
  // In a SQL function, `p.f` is the call `f(p)` for a parameter as it is for a table.
  for (const { name } of parameters) if (name) references.sources.push({ alias: name, obscured: true, scope: {} });
  return references;
}

/** With the setting off, a backslash hides a quote, so Postgres and the parser see different statements. */
function changesQuoting(option: Node): boolean {
  const arg = 'DefElem' in option ? option.DefElem.arg : undefined;
  const setting = arg && 'VariableSetStmt' in arg ? arg.VariableSetStmt : undefined;
  return setting?.name === 'standard_conforming_strings' && !/^(on|true)$/i.test(stringsIn(setting.args).join());
}

function sqlBodyOf({ sql_body, options = [] }: CreateFunctionStmt): Node[] {
  // `RETURN expression` and `BEGIN ATOMIC` bodies come already parsed.
  if (sql_body) return [sql_body];
  return options
    .flatMap((option) => ('DefElem' in option && option.DefElem.defname === 'as' ? stringsIn(option.DefElem.arg) : []))
    .flatMap(parseStatements);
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

interface Variable {
  /** Unset for a parameter, whose type the catalogue gives. */
  lineno?: number;
  datatype?: { PLpgSQL_type: { typname: string } };
}

/** An assignment runs the checks of a variable's type. The parser takes a type that is not built in for a record. */
function declaredType(key: string, { lineno, datatype }: Variable): string[] {
  const type = lineno === undefined ? undefined : datatype?.PLpgSQL_type.typname;
  if (type === undefined || /%\s*(row)?type/i.test(type)) return [];
  return key === 'PLpgSQL_rec' || /\]|\barray\b/i.test(type) ? [`select null::${type}`] : [];
}

function queriesIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(queriesIn);
  if (!isObject(node)) return [];
  return Object.entries(node).flatMap(([key, value]) => {
    if (/^(PLpgSQL_stmt_dyn|dynquery$)/.test(key)) throw new Error('it builds SQL while it runs');
    if (key === 'PLpgSQL_rec' || key === 'PLpgSQL_var')
      return [...declaredType(key, value as Variable), ...queriesIn(value)];
    if (key !== 'PLpgSQL_expr') return queriesIn(value);
    const { query, parseMode = WHOLE_STATEMENT } = value as { query: string; parseMode?: number };
    if (parseMode === WHOLE_STATEMENT) return query;
    return `select ${parseMode === EXPRESSION ? query : query.replace(ASSIGNS, ',')}`;
  });
}
