import { z } from 'zod';
import { sql } from '../../postgres/sql.ts';
import { paging } from '../inputs.ts';
import { readTool } from '../tool.ts';
import { columnType } from './columns.ts';
import { bySchema, inSchemas, isOwnWork } from './scope.ts';
import { commentOn } from './tables.ts';

/** Every type that someone declared, as `t` and `n`. An array's type and a table's are parts of something else. */
export const userTypes = sql`pg_type t join pg_namespace n on n.oid = t.typnamespace
  and t.typtype in ('e', 'd', 'c', 'r') and ${isOwnWork(sql`'pg_type'`, sql`t.oid`)}`;

/** What follows `CREATE TYPE name AS`, or `CREATE DOMAIN name AS`, for the `pg_type` row `t`. */
export const typeBody = sql`case t.typtype
  when 'e' then format('ENUM (%s)', (
    select string_agg(quote_literal(enumlabel), ', ' order by enumsortorder) from pg_enum where enumtypid = t.oid))
  when 'c' then format('(%s)', (
    select string_agg(format('%I %s', a.attname, ${columnType}), ', ' order by a.attnum)
    from pg_attribute a where a.attrelid = t.typrelid and not a.attisdropped))
  when 'r' then (
    select format('RANGE (%s)', concat_ws(', ', 'subtype = ' || format_type(rngsubtype, null),
      (select format('subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname) from pg_opclass where oid = rngsubopc and not opcdefault),
      'collation = ' || nullif(rngcollation, 0)::regcollation, 'canonical = ' || nullif(rngcanonical::oid, 0)::regproc,
      'subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc, 'multirange_type_name = ' || format_type(rngmultitypid, null)))
    from pg_range where rngtypid = t.oid)
  when 'd' then concat_ws(' ', format_type(t.typbasetype, t.typtypmod),
    (select 'COLLATE ' || t.typcollation::regcollation from pg_type base where base.oid = t.typbasetype and base.typcollation <> t.typcollation),
    'DEFAULT ' || pg_get_expr(t.typdefaultbin, 0), case when t.typnotnull then 'NOT NULL' end,
    (select string_agg(format('CONSTRAINT %I CHECK (%s)', conname, pg_get_expr(conbin, 0)), ' ' order by conname)
     from pg_constraint where contypid = t.oid and contype = 'c')) end`;

export const listTypes = readTool({
  name: 'list_types',
  description: 'Enums with their labels, domains, composite types and ranges.',
  input: bySchema,
  run: (db, input) =>
    db.page(
      sql`
        select n.nspname as schema, t.typname as name,
               case t.typtype when 'e' then 'enum' when 'd' then 'domain' when 'c' then 'composite' else 'range' end as kind,
               ${typeBody} as definition, ${commentOn(sql`'pg_type'`, sql`t.oid`)} as comment
        from ${userTypes} where ${inSchemas(db, input.schema)} order by 1, 2`,
      input,
    ),
});

export const listExtensions = readTool({
  name: 'list_extensions',
  description: 'Installed extensions and the versions on offer. `available` adds those that could be installed.',
  input: { available: z.boolean().default(false), ...paging },
  // An extension serves the whole database, but the name of a neighbour's schema that holds it is the neighbour's.
  run: (db, input) =>
    db.page(
      sql`
        select coalesce(e.extname, offer.name) as name, e.extversion as version, offer.default_version,
               n.nspname as schema, offer.comment
        from pg_extension e full join pg_available_extensions offer on offer.name = e.extname
        left join pg_namespace n on n.oid = e.extnamespace and (${inSchemas(db)} or n.nspname in ('pg_catalog', 'public'))
        where e.oid is not null or ${input.available} order by e.oid is null, 1`,
      input,
    ),
});
