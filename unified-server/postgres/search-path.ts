import { type Sql, sql } from './sql.ts';

/** A pattern for the names of Postgres's own schemas. */
export const SYSTEM_SCHEMAS = sql`'^(pg_|information_schema$)'`;

/** The product's schemas, as a `name[]`. `*` is every schema that is not Postgres's own, `public` first. */
export function productSchemas(configured: readonly string[]): Sql {
  if (!configured.includes('*')) return sql`${configured}::name[]`;
  return sql`array(
    select nspname from pg_catalog.pg_namespace where nspname !~ ${SYSTEM_SCHEMAS}
    order by nspname <> 'public', nspname)`;
}

/**
 * Where unqualified names are looked up: the product's schemas, then those that hold extensions.
 * Without the second, `=` on a `citext` column would silently compare as `text`. The guard keeps their tables out.
 */
export function searchPath(schemas: Sql): Sql {
  return sql`${schemas} || array(
    select distinct n.nspname from pg_catalog.pg_extension e join pg_catalog.pg_namespace n on n.oid = e.extnamespace
    where n.nspname <> 'pg_catalog' and n.nspname <> all(${schemas}) order by 1)`;
}
