import { CutoverError } from '../../core/errors.ts';
import type { RelationFact } from './facts.ts';
import type { Policy } from './policy.ts';
import type { ColumnUse, References, Scope, Source } from './references.ts';

type RelationOf = (source: Source) => RelationFact | undefined;

interface Restricted {
  relation: RelationFact;
  denied: string[];
}

/**
 * Refuses any use that could be of a denied column: by its name, a `*`, the whole row, or a renaming.
 * It errs toward refusing, since it knows which tables a name can reach but not which one Postgres picks.
 */
export function checkColumns(references: References, relationOf: RelationOf, policy: Policy): void {
  if (policy.deniedColumns.length === 0) return;
  const restricted = new Map<Source, Restricted>();
  for (const source of references.sources) {
    const relation = relationOf(source);
    if (!relation) continue;
    // A partition holds its parent's rows, and a parent its children's.
    const names = [relation, ...relation.relatives].flatMap((member) => (member ? policy.deniedColumnsOf(member) : []));
    const denied = relation.columns.filter((column) => names.includes(column.toLowerCase()));
    if (denied.length === 0) continue;
    if (source.obscured)
      throw refusal({ relation, denied }, 'A column alias list, a join alias or a natural join reaches');
    restricted.set(source, { relation, denied });
  }
  if (restricted.size === 0) return;

  for (const use of references.columns) {
    for (const source of reachable(use)) {
      const table = restricted.get(source);
      const how = table && exposure(use, source, table);
      if (how) throw refusal(table, how);
    }
  }
}

/** Whether every `t.name` in the statement is surely a table's column, and so not the call `name(t)`. */
export function isAlwaysColumn(name: string, references: References, relationOf: RelationOf): boolean {
  if (references.looseFields.has(name)) return false;
  const qualifiers = new Set(references.columns.flatMap((use) => (use.name === name && use.qualifier) || []));
  return references.sources
    .filter(({ alias }) => alias === undefined || qualifiers.has(alias))
    .every((source) => !source.obscured && relationOf(source)?.columns.includes(name));
}

function* reachable({ qualifier, name, scope }: ColumnUse): Iterable<Source> {
  const bareStar = qualifier === undefined && name === undefined;
  for (let level: Scope | undefined = scope; level; level = bareStar ? undefined : level.parent) {
    for (const source of level.sources) if (qualifier === undefined || qualifier === source.alias) yield source;
  }
}

function exposure(
  { qualifier, name }: ColumnUse,
  source: Source,
  { relation, denied }: Restricted,
): string | undefined {
  if (name === undefined) return '`*` reaches';
  if (denied.includes(name)) return 'The SQL names';
  if (relation.columns.includes(name)) return undefined;
  // `t` alone is the whole row, and `t.to_json` passes it to a function.
  return qualifier !== undefined || name === source.alias
    ? `"${name}" is not a column, so it may be a whole row with`
    : undefined;
}

function refusal({ relation, denied }: Restricted, how: string): CutoverError {
  const message = `${how} a denied column of ${relation.schema}.${relation.name}: ${denied.join(', ')}.`;
  return new CutoverError(
    'denied',
    message,
    'Name each column that you need, with its table, and leave the denied ones out.',
  );
}
