import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { quoted, sql } from '../../postgres/sql.ts';
import { readStatement } from '../../sql-guard/read.ts';
import { columnNames, tableName } from '../inputs.ts';
import { joinNotes } from '../notes.ts';
import { findRelation, type Relation, withPartitions } from '../relations.ts';
import { chosenSchemas, schemaName } from '../schema/scope.ts';
import { readTool } from '../tool.ts';
import { readableColumns, type TableColumn } from './readable-columns.ts';

const COLUMNS_IN_A_PAGE = 50;
const COMMON_VALUES = 5;
const SHOWN_CHARACTERS = 100;
/** Booleans, dates, enums, addresses, numbers, strings and intervals. Others may lack even equality, so go by their text. */
const ORDERED_CATEGORIES = 'BDEINST';

/** Figures come from rows read through the guard, never from `pg_stats`, so they show only what `query` could. */
export const columnStats = readTool({
  name: 'column_stats',
  description:
    'Nulls, distinct values, range and commonest values of each column, from a sample if the table is large.',
  input: {
    table: tableName,
    schema: schemaName,
    columns: columnNames,
    // As many as ANALYZE reads by default.
    sampleSize: z.int().min(1).max(10_000_000).default(30_000),
    offset: z.int().min(0).default(0),
  },
  run: async (db, { table, schema, columns: wanted, sampleSize, offset }) => {
    const relation = await findRelation(db, table, chosenSchemas(db, schema));
    const { columns, note } = await readableColumns(db, relation, wanted);
    // One column too many makes `truncated` true to the fact.
    const page = columns.slice(offset, offset + COLUMNS_IN_A_PAGE + 1);
    if (page.length === 0) return (await db.rows(sql`select '' as "column" where false`)).withNote(note);

    const percent = await percentToSample(db, relation, sampleSize);
    // Pages differ in how many rows they hold, so a random sample gets room to overshoot.
    const limit = percent === undefined ? sampleSize : sampleSize * 2;
    const text = `
      with sample as materialized (
        select ${page.map(comparable)} from ${quoted(relation.schema, relation.name)}
        ${percent === undefined ? '' : `tablesample system (${percent}) repeatable (0)`} limit ${limit})
      ${page.map(figuresOf).join(' union all ')}`;
    const params = page.flatMap(({ name, type }) => [name, type]);
    const rows = await db.run(readStatement(text), { params, maxRows: COLUMNS_IN_A_PAGE });
    rows.offset = offset;

    const reachedLimit = Number(rows.objects<{ rows: number }>()[0]?.rows) === limit;
    const notes = [
      percent !== undefined &&
        `Figures are of a random ${percent}% of the table's pages. Raise sampleSize to read more.`,
      reachedLimit && `Only the first ${limit} rows were read, which may not be typical.`,
      note,
    ];
    return rows.withNote(joinNotes(notes));
  },
});

/** Unset where the table is small, or its size is unknown or would count rows that row-level security hides. */
async function percentToSample(db: Database, { oid }: Relation, sampleSize: number): Promise<number | undefined> {
  const [size] = await db.objects<{ rows: number | null }>(sql`
    select sum(c.reltuples::float8) filter (where c.reltuples > 0 and c.relkind <> 'p') as rows
    from pg_class c where c.oid in (${withPartitions(oid)})
    having bool_and(c.relkind in ('r', 'p', 'm')) and not row_security_active(${oid}::oid)`);
  return size?.rows && size.rows > sampleSize ? Number(((100 * sampleSize) / size.rows).toPrecision(3)) : undefined;
}

function isOrdered({ category, type }: TableColumn): boolean {
  return ORDERED_CATEGORIES.includes(category) || type === 'uuid';
}

function comparable(column: TableColumn, index: number): string {
  return `${quoted(column.name)}${isOrdered(column) ? '' : '::text'} as c${index}`;
}

function figuresOf(column: TableColumn, index: number): string {
  const shown = `case when length(v::text) > ${SHOWN_CHARACTERS} then left(v::text, ${SHOWN_CHARACTERS}) || '…' else v::text end`;
  const end = (direction: string): string =>
    isOrdered(column) ? `(select ${shown} as shown from counted order by v ${direction} limit 1)` : 'null::text';
  return `select * from (
    with counted as materialized (select c${index} as v, count(*) as n from sample where c${index} is not null group by 1)
    select $${2 * index + 1}::text as "column", $${2 * index + 2}::text as type, count(*)::int as rows,
           (count(*) - count(c${index}))::int as nulls, (select count(*)::int from counted) as "distinct",
           ${end('asc')} as min, ${end('desc')} as max,
           (select coalesce(jsonb_agg(jsonb_build_object('value', ${shown}, 'count', n) order by n desc, v), '[]')
            from (select v, n from counted where n > 1 order by n desc, v limit ${COMMON_VALUES}) top) as common
    from sample) figures`;
}
