import type { Database } from '../../postgres/database.ts';
import { type Sql, sql } from '../../postgres/sql.ts';
import { isLocked } from '../locked.ts';
import { columnNames, isEnforced, ownKey } from '../schema/constraints.ts';

/**
 * True if the `pg_index` row `i` finds the rows of the foreign key `k`: it starts with its columns, or is unique on some.
 * A condition that cannot be read now is given the benefit of the doubt.
 */
export const servesForeignKey = sql`i.indrelid = k.conrelid and i.indisvalid
  and (select amname in ('btree', 'hash', 'gist') from pg_class x join pg_am am on am.oid = x.relam where x.oid = i.indexrelid)
  and (i.indkey::int2[])[0:least(cardinality(k.conkey), i.indnkeyatts) - 1] <@ k.conkey
  and ((i.indkey::int2[])[0:least(cardinality(k.conkey), i.indnkeyatts) - 1] @> k.conkey or i.indisunique)
  and case when i.indpred is null or ${isLocked(sql`i.indrelid`)} then true else pg_get_expr(i.indpred, i.indrelid) in (
    select format('(%I IS NOT NULL)', attname) from pg_attribute where attrelid = k.conrelid and attnum = any(k.conkey)) end`;

/** The statement that indexes `columns`, a `text[]`, of `t`, a row of `namedMembers`. */
export function createIndex(columns: Sql): Sql {
  return sql`format('create index %son %s (%s)', case when t.relkind <> 'p' then 'concurrently ' end, t.quoted,
    (select string_agg(quote_ident(name), ', ' order by position) from unnest(${columns}) with ordinality u (name, position)))`;
}

/** Foreign keys that make each delete of a referenced row scan the table. A partitioned table passes if each partition does. */
export function unindexedForeignKeys(db: Database, named: Sql): Sql {
  const isServed = sql`exists (select from pg_index i where ${servesForeignKey})`;
  return sql`(
    select distinct on (t.oid, key.columns) t.schema, t.name, t.quoted, k.conname, key.columns, ${createIndex(sql`key.columns`)} as fix
    from ${named} t join pg_constraint k on k.conrelid = t.oid and k.contype = 'f' and ${ownKey(db)} and ${isEnforced(db)},
    lateral (select ${columnNames(sql`t.oid`, sql`k.conkey`)}::text[] as columns) key,
    lateral (select k.oid) parent
    where not ${isServed} and (t.relkind <> 'p' or not coalesce((
      select bool_and(${isServed}) from pg_constraint k where k.conparentid = parent.oid and k.conrelid <> t.oid), false))
    order by t.oid, key.columns, k.conname)`;
}
