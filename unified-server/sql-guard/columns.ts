import { CutoverError } from '../../core/errors.ts';
import type { RelationFact } from './facts.ts';
import type { Policy } from './policy.ts';
import type { ColumnUse, References, Scope, Source } from './references.ts';

/** Each use of a column is held against each of these, so their number bounds the work. */
const MAX_RESTRICTED = 100;
const SYSTEM_COLUMNS = ['ctid', 'tableoid', 'xmin', 'xmax', 'cmin', 'cmax'];

type RelationOf = (source: Source) => RelationFact | undefined;

/** A mention of a table that has denied columns. */
interface Restricted {
  source: Source;
  relation: RelationFact;
  denied: string[];
}

/**
 * Refuses any use that could be of a denied column: by its name, a `*`, the whole row, or a renaming.
 * It errs toward refusing, since it knows which tables a name can reach but not which one Postgres picks.
 */
export function checkColumns(references: References, relationOf: RelationOf, policy: Policy): void {
  if (policy.deniedColumns.length === 0) return;
  const restricted = references.sources.flatMap((source): Restricted[] => {
    const relation = relationOf(source);
    if (!relation) return [];
    // A partition holds its parent's rows, and a parent its children's.
    const names = [relation, ...relation.relatives].flatMap((member) => (member ? policy.deniedColumnsOf(member) : []));
    const denied = names.length > 0 ? relation.columns.filter((column) => names.includes(column.toLowerCase())) : [];
    return denied.length > 0 ? [{ source, relation, denied }] : [];
  });
  if (restricted.length === 0) return;
  if (restricted.length > MAX_RESTRICTED) {
    const message = `The SQL names tables with denied columns more than ${MAX_RESTRICTED} times.`;
    throw new CutoverError('too_large', message, 'Select the columns that you need once, in a WITH query.');
  }
  const obscured = restricted.find(({ source }) => source.obscured);
  if (obscured) throw refusal(obscured, 'A column alias list, a join alias or a natural join reaches');

  const inReach = new Map<Scope | undefined, Restricted[]>([[undefined, []]]);
  const reachedFrom = (scope: Scope | undefined): Restricted[] => {
    const known = inReach.get(scope) ?? [
      ...restricted.filter(({ source }) => source.scope === scope),
      ...reachedFrom(scope?.parent),
    ];
    inReach.set(scope, known);
    return known;
  };
  for (const use of references.columns) {
    for (const table of reachedFrom(use.scope)) {
      const how = exposure(use, table);
      if (how) throw refusal(table, how);
    }
  }
}

/** Whether every `t.name` in the statement is surely a column, and so not the call `name(t)`. */
export function isAlwaysColumn(name: string, references: References, relationOf: RelationOf): boolean {
  const qualifiers = references.fields.get(name) ?? new Set();
  const columnsOf = (source: Source) => source.columns ?? (source.obscured ? undefined : relationOf(source)?.columns);
  return (
    !qualifiers.has(undefined) &&
    references.sources.every(
      (source) => (source.alias !== undefined && !qualifiers.has(source.alias)) || columnsOf(source)?.includes(name),
    )
  );
}

function exposure({ qualifier, name, scope }: ColumnUse, { source, relation, denied }: Restricted): string | undefined {
  if (qualifier !== undefined && qualifier !== source.alias) return undefined;
  if (name === undefined) return qualifier !== undefined || scope === source.scope ? '`*` reaches' : undefined;
  if (denied.includes(name)) return 'The SQL names';
  // `t` alone is the whole row, and `t.to_json` passes it to a function.
  const mayBeRow =
    qualifier === undefined
      ? name === source.alias
      : !relation.columns.includes(name) && !SYSTEM_COLUMNS.includes(name);
  return mayBeRow ? `"${name}" may stand for a whole row, and so for` : undefined;
}

function refusal({ relation, denied }: Restricted, how: string): CutoverError {
  const message = `${how} a denied column of ${relation.schema}.${relation.name}: ${denied.join(', ')}.`;
  return new CutoverError(
    'denied',
    message,
    'Name each column that you need, with its table, and leave the denied ones out.',
  );
}
