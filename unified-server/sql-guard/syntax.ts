import type { FuncCall, JsonFuncExpr, Node, SelectStmt } from 'libpg-query';

/** The clauses under which EXISTS cannot depend on what is selected. */
const PLAIN_CLAUSES = new Set(['targetList', 'fromClause', 'whereClause', 'limitOption', 'op']);

/** Nodes for the syntax that came with Postgres 16 and 17, where it looks like a call. */
const NEWER_SYNTAX = new Map([
  ['JsonArrayAgg', 'json_arrayagg'],
  ['JsonArrayConstructor', 'json_array'],
  ['JsonObjectConstructor', 'json_object'],
  ['JsonParseExpr', 'json'],
  ['JsonScalarExpr', 'json_scalar'],
  ['JsonSerializeExpr', 'json_serialize'],
  ['MergeSupportFunc', 'merge_action'],
]);

/** The function that an older Postgres looks up on the search path for this node, and that a product may define. */
export function olderCallOf(type: string, node: FuncCall & JsonFuncExpr): string | undefined {
  // `JSON_VALUE_OP` is `json_value`.
  if (type === 'JsonFuncExpr') return node.op?.replace(/_OP$/, '').toLowerCase();
  // The parser puts `pg_catalog` before this one itself.
  if (type === 'FuncCall')
    return strings(node.funcname).join() === 'pg_catalog,json_object' ? 'json_object' : undefined;
  return NEWER_SYNTAX.get(type);
}

/**
 * Where Postgres adds a call of its own accord. An `operation` is anything but listing columns. A `condition` takes an
 * assignment cast to `boolean`, and an `assignment` one to another type. The last form holds a type's oid.
 */
export type Occasion = 'operation' | 'condition' | 'assignment' | 'json' | `cast to ${string}`;

const COMPARING_CLAUSES = ['distinctClause', 'groupClause', 'larg'];
/** By the type of a node, its fields that must have one certain type. */
const COERCED_FIELDS = new Map(
  Object.entries<Record<string, Occasion>>({
    SelectStmt: {
      whereClause: 'condition',
      havingClause: 'condition',
      limitCount: 'assignment',
      limitOffset: 'assignment',
    },
    JoinExpr: { quals: 'condition' },
    FuncCall: { agg_filter: 'condition' },
    BoolExpr: { args: 'condition' },
    BooleanTest: { arg: 'condition' },
    CaseWhen: { expr: 'condition' },
    A_Indices: { lidx: 'assignment', uidx: 'assignment' },
  }).map(([type, fields]) => [type, Object.entries(fields)]),
);
/** A literal takes the type that is wanted, and the others give `boolean`, unless through a function of the product. */
const NEVER_CAST = new Set(['A_Const', 'ParamRef', 'BoolExpr', 'BooleanTest', 'NullTest']);
const LOWER_CASE = 'a'.charCodeAt(0);
const COMPARISON = /^(<|<=|=|<>|>=|>|!?~~?\*?)$/;

/** Adds the occasions that one node gives, where it does more than list a column or a table. */
export function noteOccasions(type: string, node: Record<string, unknown>, occasions: Set<Occasion>): void {
  if (/^(Json|Xml|RangeTable)/.test(type)) occasions.add('condition').add('assignment').add('json');
  else if (type !== 'SelectStmt' || COMPARING_CLAUSES.some((clause) => clause in node)) occasions.add('operation');
  for (const [field, occasion] of COERCED_FIELDS.get(type) ?? []) {
    const value = node[field] as Node | Node[] | undefined;
    if (value && (Array.isArray(value) ? value.some(mayBeCast) : mayBeCast(value))) occasions.add(occasion);
  }
}

/** In a syntax tree a node's type starts with a capital, and the name of a field does not. */
export function isType(key: string): boolean {
  return key.charCodeAt(0) < LOWER_CASE;
}

/** Whether Postgres may have to cast this expression, where it wants one certain type. */
export function mayBeCast(node: Node): boolean {
  if (!('A_Expr' in node)) return !NEVER_CAST.has(Object.keys(node)[0] as string);
  return node.A_Expr.kind === 'AEXPR_NULLIF' || !COMPARISON.test(strings(node.A_Expr.name).join());
}

/** The value of a string literal, which a view's definition spells as `'name'::text`. */
export function literalOf(node: Node | undefined): string | undefined {
  const isText = node && 'TypeCast' in node && strings(node.TypeCast.typeName?.names).join() === 'text';
  const bare = isText ? node.TypeCast.arg : node;
  return bare && 'A_Const' in bare ? bare.A_Const.sval?.sval : undefined;
}

export function strings(nodes: Node[] = []): string[] {
  const texts: string[] = [];
  for (const node of nodes) {
    const text = stringOf(node);
    if (text !== undefined) texts.push(text);
  }
  return texts;
}

/** Unset for any other node, such as a `*`. */
export function stringOf(node: Node | undefined): string | undefined {
  const string = (node as { String?: { sval?: string } } | undefined)?.String;
  return string && (string.sval ?? '');
}

/** Names that a subquery's columns surely have. There may be more. */
export function outputNames(query: Node | undefined, renamed: Node[] | undefined): string[] {
  if (renamed) return strings(renamed);
  let arm = query && 'SelectStmt' in query ? query.SelectStmt : undefined;
  while (arm?.larg) arm = arm.larg;
  return (arm?.targetList ?? []).flatMap((target) => {
    const { name, val } = 'ResTarget' in target ? target.ResTarget : {};
    // Postgres drops the name in `t.* as name`.
    if (endsInStar(val)) return [];
    if (name !== undefined || !val) return name ?? [];
    const last = ('ColumnRef' in val ? val.ColumnRef.fields : 'FuncCall' in val ? val.FuncCall.funcname : [])?.at(-1);
    return strings(last && [last]);
  });
}

function endsInStar(value: Node | undefined): boolean {
  if (!value) return false;
  const parts =
    'ColumnRef' in value ? value.ColumnRef.fields : 'A_Indirection' in value ? value.A_Indirection.indirection : [];
  return 'A_Star' in (parts?.at(-1) ?? {});
}

/** The subquery of an EXISTS, less a `*` that reads no column there. */
export function withoutIdleStar(select: SelectStmt): SelectStmt {
  const [target, ...others] = select.targetList ?? [];
  const value = target && 'ResTarget' in target ? target.ResTarget.val : undefined;
  const isStar = value && 'ColumnRef' in value && strings(value.ColumnRef.fields).length === 0;
  const isIdle = isStar && others.length === 0 && Object.keys(select).every((clause) => PLAIN_CLAUSES.has(clause));
  return isIdle ? { ...select, targetList: [] } : select;
}
