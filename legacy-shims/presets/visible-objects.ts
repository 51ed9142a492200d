import { quoted } from '../../unified-server/postgres/sql.ts';
import { SHIM_CEILING } from '../pinned.ts';
import type { OurTools } from './our-tools.ts';

const ALL = { limit: SHIM_CEILING.maxRows };

export interface Relation {
  schema: string;
  name: string;
  isView: boolean;
}

export interface Column {
  name: string;
  type: string;
  nullable: boolean;
  default: string | null;
  description: string | null;
}

export async function visibleSchemas(ours: OurTools): Promise<string[]> {
  return (await ours.objects<{ schema: string }>('list_schemas', ALL)).map(({ schema }) => schema);
}

/** What `information_schema.tables` has of the product, less what is denied. Unlike `list_tables`, it has partitions. */
export async function visibleRelations(ours: OurTools): Promise<Relation[]> {
  const [schemas, listed] = await Promise.all([visibleSchemas(ours), ours.objects<Relation>('list_tables', ALL)]);
  return ours.select(
    `select n.nspname as schema, c.relname as name, c.relkind = 'v' as "isView"
     from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
     join pg_catalog.pg_class root on root.oid = coalesce(pg_catalog.pg_partition_root(c.oid), c.oid)
     join pg_catalog.pg_namespace home on home.oid = root.relnamespace
     where n.nspname = any($1::name[]) and c.relkind in ('r', 'p', 'v', 'f')
       and (home.nspname, root.relname) in (select * from unnest($2::name[], $3::name[]))
     order by 1, 2`,
    schemas,
    listed.map(({ schema }) => schema),
    listed.map(({ name }) => name),
  );
}

/** In `information_schema`'s words, less those that are denied. */
export async function visibleColumns(ours: OurTools, { schema, name }: Relation): Promise<Column[]> {
  const described = (await ours.json('describe_table', { table: quoted(schema, name) })) as {
    columns: { name: string; denied?: true; comment?: string }[];
  };
  const open = new Map(described.columns.filter(({ denied }) => !denied).map((column) => [column.name, column]));
  const columns = await ours.select<Column>(
    `select column_name as name, data_type as type, is_nullable = 'YES' as nullable, column_default as default
     from information_schema.columns where table_schema = $1 and table_name = $2 order by ordinal_position`,
    schema,
    name,
  );
  return columns
    .filter((column) => open.has(column.name))
    .map((column) => ({ ...column, description: open.get(column.name)?.comment ?? null }));
}
