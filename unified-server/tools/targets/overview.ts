import { sql } from '../../postgres/sql.ts';
import { lockNote, SIZES_ARE_OLD, totalBytes } from '../locked.ts';
import { relationKind, visible } from '../relations.ts';
import { estimatedRows } from '../schema/partitions.ts';
import { isTableOrView, isVisible, listed, relations } from '../schema/scope.ts';
import { readTool } from '../tool.ts';

const LARGEST = 5;

/** `datcollate` holds only where libc sorts. Any other provider's locale came in Postgres 15, and was renamed in 17. */
const collation = sql`coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', d.datcollate)`;

export const databaseOverview = readTool({
  name: 'database_overview',
  description: "A first look: the Postgres version, the role, and the product's size, largest tables and limits.",
  volatile: ['bytes', 'estimated_rows', 'largest', 'started_at'],
  run: async (db) => {
    const [facts] = await db.objects<object>(sql`
      with stored as materialized (
        select case when ${isVisible(db, sql`pg_partition_root(c.oid)`)} then pg_partition_root(c.oid) else c.oid end as oid,
               ${estimatedRows} as tuples,
               ${totalBytes} as bytes
        from ${relations} where c.relkind in ('r', 'm') and ${visible(db)})
      select current_database() as database, current_setting('server_version') as version,
             pg_is_in_recovery() as standby, pg_postmaster_start_time() as started_at,
             current_user as role, current_setting('is_superuser')::bool as superuser,
             pg_encoding_to_char(d.encoding) as encoding, ${collation} as collation, current_setting('TimeZone') as time_zone,
             (select coalesce(json_object_agg(kind, count order by kind), '{}') from (
                select ${relationKind} as kind, count(*) from ${relations} where ${isTableOrView} and ${listed(db)} group by 1) kinds) as counts,
             (select coalesce(sum(bytes), 0)::int8 from stored) as bytes,
             array(select json_build_object('schema', n.nspname, 'name', c.relname,
                                            'bytes', sum(s.bytes)::text, 'estimated_rows', sum(s.tuples)::text)
                   from ${relations} join stored s on s.oid = c.oid group by n.nspname, c.relname
                   order by sum(s.bytes) desc nulls last, n.nspname, c.relname limit ${LARGEST}) as largest,
             array(select extname from pg_extension order by 1) as extensions
      from pg_database d where d.datname = current_database()`);
    const { product, instance, schemas, limits } = db;
    const { maxRows, maxBytes, timeoutMs } = limits;
    const note = await lockNote(db, SIZES_ARE_OLD);
    return { product, instance, schemas, ...facts, limits: { maxRows, maxBytes, timeoutMs }, note };
  },
});
