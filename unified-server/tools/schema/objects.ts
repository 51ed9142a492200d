import { z } from 'zod';
import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { folded, relationKind, visible } from '../relations.ts';
import { readTool } from '../tool.ts';
import { columns } from './columns.ts';
import { shownConstraint } from './constraints.ts';
import { routines } from './routines.ts';
import { bySchema, inSchemas, isTableOrView, listed, relations } from './scope.ts';
import { sequences, shownSequence } from './sequences.ts';
import { userTypes } from './user-types.ts';

/** A materialized view is a `view` here, and a procedure a `function`. */
export const objectKind = z.enum(['table', 'view', 'function', 'index', 'trigger', 'sequence', 'type']);
export type ObjectKind = z.output<typeof objectKind>;

/**
 * All that has a name in a product, as `object (family, kind, schema, name, "table", catalogue, oid, number)`.
 * `family` is an `ObjectKind`, `column` or `constraint`. `tables` is a condition on `c` and `n`.
 */
export function namedObjects(db: Database, schema: string | undefined, tables = visible(db)): Sql {
  return sql`(
    select case when c.relkind in ('v', 'm') then 'view' else 'table' end, ${relationKind}, n.nspname, c.relname,
           null::name, 'pg_class'::regclass, c.oid, 0
    from ${relations} where ${isTableOrView} and ${tables}
    union all
    select 'column', 'column', n.nspname, a.attname, c.relname, 'pg_class', c.oid, a.attnum
    from ${relations}, ${columns} where a.attrelid = c.oid and ${isTableOrView} and ${tables}
    union all
    select 'index', 'index', n.nspname, x.relname, c.relname, 'pg_class', x.oid, 0
    from ${relations} join pg_index i on i.indrelid = c.oid join pg_class x on x.oid = i.indexrelid where ${tables}
    union all
    select 'constraint', 'constraint', n.nspname, k.conname, c.relname, 'pg_constraint', k.oid, 0
    from ${relations} join pg_constraint k on k.conrelid = c.oid where ${tables} and ${shownConstraint(db)}
    union all
    select 'trigger', 'trigger', n.nspname, g.tgname, c.relname, 'pg_trigger', g.oid, 0
    from ${relations} join pg_trigger g on g.tgrelid = c.oid and not g.tgisinternal and g.tgparentid = 0 where ${tables}
    union all
    select 'sequence', 'sequence', n.nspname, c.relname, null, 'pg_class', c.oid, 0
    from ${sequences} where ${shownSequence(db, schema)}
    union all
    select 'function', case p.prokind when 'p' then 'procedure' when 'a' then 'aggregate' else 'function' end,
           n.nspname, p.proname, null, 'pg_proc', p.oid, 0
    from ${routines} where ${inSchemas(db, schema)}
    union all
    select 'type', 'type', n.nspname, t.typname, null, 'pg_type', t.oid, 0 from ${userTypes} where ${inSchemas(db, schema)}
  ) object (family, kind, schema, name, "table", catalogue, oid, number)`;
}

export const searchObjects = readTool({
  name: 'search_objects',
  description: 'Finds objects whose name or comment holds `text`, in any case. No wildcards.',
  input: {
    text: z.string().max(1000).default(''),
    kind: z.enum([...objectKind.options, 'column', 'constraint']).optional(),
    ...bySchema,
  },
  run: (db, input) => {
    const text = folded(sql`${input.text}`);
    const name = folded(sql`object.name`);
    return db.page(
      sql`
        select kind, schema, name, "table",
               case family when 'function' then oidvectortypes((select proargtypes from pg_proc where oid = object.oid))
                           when 'column' then (select format_type(atttypid, atttypmod) from pg_attribute
                                               where attrelid = object.oid and attnum = object.number) end as type,
               d.description as comment
        from ${namedObjects(db, input.schema, listed(db, input.schema))}
        left join pg_description d on d.objoid = object.oid and d.classoid = object.catalogue and d.objsubid = object.number
        where family = coalesce(${input.kind}::text, family)
          and (strpos(${name}, ${text}) > 0 or strpos(${folded(sql`d.description`)}, ${text}) > 0)
        order by ${name} <> ${text}, strpos(${name}, ${text}) = 0, "table" is not null, schema, name, "table", kind, object.oid`,
      input,
    );
  },
});
