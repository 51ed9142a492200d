import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import type { Tool } from '../../unified-server/mcp/tool-source.ts';
import type { OurTools } from './our-tools.ts';
import { type Column, type Relation, visibleColumns, visibleRelations, visibleSchemas } from './visible-objects.ts';

const input = z.object({
  object_type: z
    .enum(['schema', 'table', 'view', 'column', 'procedure', 'function', 'index'])
    .describe('Object type to search'),
  pattern: z.string().default('%').describe('LIKE pattern (% = any chars, _ = one char)'),
  schema: z.string().optional().describe('Filter to schema'),
  table: z.string().optional().describe('Filter to table (requires schema; column/index only)'),
  detail_level: z
    .enum(['names', 'summary', 'full'])
    .default('names')
    .describe('Detail: names (minimal), summary (metadata), full (all)'),
  limit: z.int().positive().max(1000).default(100).describe('Max results'),
});

export const searchListing: Tool = {
  name: 'search_objects',
  description: 'Search and list database objects on the postgres database',
  inputSchema: z.toJSONSchema(input, { io: 'input' }) as Tool['inputSchema'],
  annotations: {
    title: 'Search Database Objects (postgres)',
    readOnlyHint: true,
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
};

interface Search extends z.infer<typeof input> {
  ours: OurTools;
  schemas: string[];
  /** Those of `schemas`, or the one that `table` names. */
  relations: Relation[];
  /** The pattern for ILIKE. DBHub's has no escape character. */
  like: string;
}

/** Those of the items whose names fit the pattern, in the same order. */
async function fitting<Item extends { name: string }>({ ours, like }: Search, items: Item[]): Promise<Item[]> {
  const names = items.map(({ name }) => name);
  const found = await ours.select<{ name: string }>(
    'select name from unnest($1::text[]) name where name ilike $2',
    names,
    like,
  );
  const fits = new Set(found.map(({ name }) => name));
  return items.filter(({ name }) => fits.has(name));
}

function columnDetails({ description, name: _, ...details }: Column): object {
  return { ...details, description: description || undefined };
}

interface Index {
  name: string;
  table: string;
  schema: string;
}

function indexesOf({ ours }: Search, tables: Relation[], like: string, limit: number | null): Promise<Index[]> {
  const columns = (test: string): string => `array(
    select coalesce(a.attname::text, pg_catalog.pg_get_indexdef(x.indexrelid, k.place::int, true))
    from unnest(x.indkey) with ordinality k (number, place)
    left join pg_catalog.pg_attribute a on a.attrelid = x.indrelid and a.attnum = k.number
    where k.place ${test} x.indnkeyatts order by k.place)`;
  return ours.select(
    `select i.relname as name, c.relname as table, n.nspname as schema, ${columns('<=')} as columns,
            nullif(${columns('>')}, '{}') as included_columns, x.indisunique as unique, x.indisprimary as primary
     from pg_catalog.pg_index x join pg_catalog.pg_class i on i.oid = x.indexrelid
     join pg_catalog.pg_class c on c.oid = x.indrelid join pg_catalog.pg_namespace n on n.oid = c.relnamespace
     where (n.nspname, c.relname) in (select * from unnest($1::name[], $2::name[])) and i.relname::text ilike $3
     order by 3, 2, 1 limit $4`,
    tables.map(({ schema }) => schema),
    tables.map(({ name }) => name),
    like,
    limit,
  );
}

function withoutNulls(row: object): object {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}

async function describe(search: Search, relation: Relation): Promise<object> {
  const { ours, detail_level } = search;
  const { name, schema, isView } = relation;
  if (detail_level === 'names') return { name, schema };
  const columns = await visibleColumns(ours, relation);
  const [facts] = await ours.select<{ rows: string | null; comment: string | null }>(
    `select nullif(c.reltuples, -1)::bigint as rows, pg_catalog.obj_description(c.oid, 'pg_class') as comment
     from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
     where n.nspname = $1 and c.relname = $2`,
    schema,
    name,
  );
  const row_count = isView ? undefined : facts?.rows ? Number(facts.rows) : null;
  const summary = { name, schema, column_count: columns.length, row_count, comment: facts?.comment || undefined };
  if (detail_level === 'summary') return summary;
  const indexes = await indexesOf(search, [relation], '%', null);
  return {
    ...summary,
    columns: columns.map((column) => ({ name: column.name, ...columnDetails(column) })),
    indexes: indexes.map(({ table: _table, schema: _schema, ...index }) => withoutNulls(index)),
  };
}

async function findRelations(search: Search): Promise<object[]> {
  const ofKind = search.relations.filter(({ isView }) => isView === (search.object_type === 'view'));
  const results = [];
  for (const relation of (await fitting(search, ofKind)).slice(0, search.limit))
    results.push(await describe(search, relation));
  return results;
}

async function findSchemas(search: Search): Promise<object[]> {
  const schemas = await fitting(
    search,
    search.schemas.map((name) => ({ name })),
  );
  if (search.detail_level === 'names') return schemas;
  return schemas.map(({ name }) => ({
    name,
    table_count: search.relations.filter(({ schema, isView }) => schema === name && !isView).length,
  }));
}

async function findColumns(search: Search): Promise<object[]> {
  const { ours, schemas, relations, like, limit, detail_level } = search;
  const hits = await ours.select<{ schema: string; name: string; columns: string[] }>(
    `select table_schema::text as schema, table_name::text as name, array_agg(column_name::text) as columns
     from information_schema.columns where table_schema = any($1::name[]) and column_name::text ilike $2 group by 1, 2`,
    schemas,
    like,
  );
  const keyOf = ({ schema, name }: Omit<Relation, 'isView'>): string => JSON.stringify([schema, name]);
  const wanted = new Map(hits.map((hit) => [keyOf(hit), hit.columns]));
  const place = ({ schema, isView }: Relation): number => schemas.indexOf(schema) * 2 + Number(isView);
  const results = [];
  for (const relation of relations.toSorted((one, other) => place(one) - place(other))) {
    const names = wanted.get(keyOf(relation));
    if (!names || results.length >= limit) continue;
    for (const column of (await visibleColumns(ours, relation)).filter(({ name }) => names.includes(name))) {
      const details = detail_level !== 'names' && columnDetails(column);
      results.push({ name: column.name, table: relation.name, schema: relation.schema, ...details });
    }
  }
  return results;
}

async function findIndexes(search: Search): Promise<object[]> {
  const indexes = await indexesOf(search, search.relations, search.like, search.limit);
  if (search.detail_level !== 'names') return indexes.map(withoutNulls);
  return indexes.map(({ name, table, schema }) => ({ name, table, schema }));
}

async function findRoutines({ ours, schemas, like, limit, object_type, detail_level }: Search): Promise<object[]> {
  const routines = await ours.select<Record<string, unknown>>(
    `select r.routine_name as name, r.routine_schema as schema, lower(r.routine_type) as type,
            coalesce(r.external_language, 'sql') as language, r.data_type as return_type,
            coalesce(nullif(r.routine_definition, ''),
                     pg_catalog.pg_get_functiondef(substring(r.specific_name from '\\d+$')::oid)) as definition
     from information_schema.routines r
     where r.routine_schema = any($1::name[]) and r.routine_name::text ilike $2 and lower(r.routine_type) = $3
     order by 2, 1, r.specific_name limit $4`,
    schemas,
    like,
    object_type,
    limit,
  );
  const full = detail_level === 'full';
  return routines.map(({ name, schema, type, language, return_type, definition }) =>
    detail_level === 'names'
      ? { name, schema }
      : {
          name,
          schema,
          type,
          language,
          // DBHub lists no parameters for any routine of Postgres. The definition has their names.
          parameters: full ? '' : undefined,
          return_type: return_type === 'void' ? undefined : return_type,
          definition: full ? definition : undefined,
        },
  );
}

const FINDERS: Record<Search['object_type'], (search: Search) => Promise<object[]>> = {
  schema: findSchemas,
  table: findRelations,
  view: findRelations,
  column: findColumns,
  index: findIndexes,
  function: findRoutines,
  procedure: findRoutines,
};

/** The `data` of DBHub's `search_objects`, from the product's schemas alone and without what is denied. */
export async function searchObjects(given: Record<string, unknown>, ours: OurTools): Promise<object> {
  const parsed = input.safeParse(given);
  if (!parsed.success) throw new CutoverError('invalid_arguments', z.prettifyError(parsed.error), 'Correct the call.');
  const { object_type, pattern, schema, table, detail_level, limit } = parsed.data;
  if (table && (!schema || !['column', 'index'].includes(object_type))) {
    const message = "'table' needs 'schema', and an object_type of 'column' or 'index'.";
    throw new CutoverError('invalid_arguments', message, 'Correct the call.');
  }
  const all = await visibleSchemas(ours);
  if (schema && !all.includes(schema)) {
    const message = `Schema '${schema}' does not exist. Available schemas: ${all.join(', ')}`;
    throw new CutoverError('not_found', message, 'Choose one of them.');
  }
  const schemas = schema && object_type !== 'schema' ? [schema] : all;
  const relations = (await visibleRelations(ours)).filter(
    (relation) => schemas.includes(relation.schema) && (!table || relation.name === table),
  );
  const search = { ...parsed.data, ours, schemas, relations, like: pattern.replaceAll('\\', '\\\\') };
  const results = (await FINDERS[object_type](search)).slice(0, limit);
  const count = results.length;
  return { object_type, pattern, schema, table, detail_level, count, results, truncated: count === limit };
}
