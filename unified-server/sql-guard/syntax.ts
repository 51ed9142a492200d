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

export function strings(nodes: Node[] = []): string[] {
  return nodes.flatMap((node) => ('String' in node ? (node.String.sval ?? '') : []));
}

/** Names that a subquery's columns surely have. There may be more. */
export function outputNames(query: Node | undefined, renamed: Node[] | undefined): string[] {
  if (renamed) return strings(renamed);
  let arm = query && 'SelectStmt' in query ? query.SelectStmt : undefined;
  while (arm?.larg) arm = arm.larg;
  return (arm?.targetList ?? []).flatMap((target) => {
    const { name, val } = 'ResTarget' in target ? target.ResTarget : {};
    if (name !== undefined || !val) return name ?? [];
    const last = ('ColumnRef' in val ? val.ColumnRef.fields : 'FuncCall' in val ? val.FuncCall.funcname : [])?.at(-1);
    return strings(last && [last]);
  });
}

/** The subquery of an EXISTS, less a `*` that reads no column there. */
export function withoutIdleStar(select: SelectStmt): SelectStmt {
  const [target, ...others] = select.targetList ?? [];
  const value = target && 'ResTarget' in target ? target.ResTarget.val : undefined;
  const isStar = value && 'ColumnRef' in value && strings(value.ColumnRef.fields).length === 0;
  const isIdle = isStar && others.length === 0 && Object.keys(select).every((clause) => PLAIN_CLAUSES.has(clause));
  return isIdle ? { ...select, targetList: [] } : select;
}
