import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { quoted, sql } from '../../postgres/sql.ts';
import { splitName } from '../../sql-guard/policy.ts';
import { readStatement } from '../../sql-guard/read.ts';
import type { Relation } from '../relations.ts';

export interface TableColumn {
  name: string;
  type: string;
  /** `pg_type.typcategory`. */
  category: string;
  /** Its place in the primary key, if it has one. */
  keyPosition: number | null;
  granted: boolean;
}

interface ReadableColumns {
  columns: TableColumn[];
  /** As much of the start of the primary key as may be read. Only that has an index that spares sorting the table. */
  key: TableColumn[];
  /** Says which were left out. */
  note?: string;
}

/** The columns that a caller named or, if none, all that may be read. A named one is never left out: the guard refuses it. */
export async function readableColumns(
  db: Database,
  relation: Relation,
  wanted: readonly string[] | undefined,
): Promise<ReadableColumns> {
  const all = await db.objects<TableColumn>(sql`
    select a.attname as name, format_type(a.atttypid, a.atttypmod) as type, t.typcategory::text as category,
           array_position(k.conkey, a.attnum) as "keyPosition",
           has_column_privilege(a.attrelid, a.attnum, 'select') as granted
    from pg_attribute a join pg_type t on t.oid = a.atttypid
    left join pg_constraint k on k.conrelid = a.attrelid and k.contype = 'p'
    where a.attrelid = ${relation.oid} and a.attnum > 0 and not a.attisdropped order by a.attnum`);

  const judge = (columns: TableColumn[]): Promise<unknown> =>
    db.guard(readStatement(`select ${selectList(columns)} from ${quoted(relation.schema, relation.name)}`));
  // A view over a denied column is refused whole, and that is the answer to give.
  await judge([]);
  const denied = await deniedAmong(all, judge);
  const columns = all.filter((column) => column.granted && !denied.includes(column));
  const key = columns
    .filter(({ keyPosition }) => keyPosition !== null)
    .sort((one, other) => Number(one.keyPosition) - Number(other.keyPosition))
    .filter(({ keyPosition }, index) => keyPosition === index + 1);
  if (wanted) return { columns: wanted.map((written) => findColumn(all, written, relation)), key };
  if (columns.length === all.length) return { columns, key };
  const names = all.filter((column) => !columns.includes(column)).map(({ name }) => name);
  if (columns.length > 0) return { columns, key, note: `Denied columns are left out: ${names.join(', ')}.` };
  const hint = "Check `denyColumns`, and the grants of the product's database role.";
  throw new CutoverError('denied', `No column of ${relation.schema}.${relation.name} may be read.`, hint);
}

export function selectList(columns: readonly TableColumn[]): string {
  return columns.map(({ name }) => quoted(name)).join(', ');
}

/** Asks the guard, which alone knows every way in which a column comes to be denied. Halving keeps the questions few. */
async function deniedAmong(
  columns: TableColumn[],
  judge: (columns: TableColumn[]) => Promise<unknown>,
): Promise<TableColumn[]> {
  try {
    await judge(columns);
    return [];
  } catch (error) {
    if (!(error instanceof CutoverError) || error.code !== 'denied') throw error;
    if (columns.length <= 1) return columns;
    const half = columns.length >> 1;
    return [...(await deniedAmong(columns.slice(0, half), judge)), ...(await deniedAmong(columns.slice(half), judge))];
  }
}

function findColumn(all: TableColumn[], written: string, relation: Relation): TableColumn {
  const parts = splitName(written);
  const spellings = [written, parts.length === 1 ? parts[0] : undefined, written.toLowerCase()];
  const [found] = spellings.flatMap((spelling) => all.filter(({ name }) => name === spelling));
  if (found) return found;
  const message = `${relation.schema}.${relation.name} has no column "${written}".`;
  throw new CutoverError('not_found', message, '`describe_table` shows its columns.');
}
