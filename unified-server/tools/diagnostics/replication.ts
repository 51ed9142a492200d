import { sql } from '../../postgres/sql.ts';
import { partialViewNote } from '../activity/ownership.ts';
import { visible } from '../relations.ts';
import { readTool } from '../tool.ts';

/** `pg_current_wal_lsn` fails on a standby. */
const position = sql`case when pg_is_in_recovery() then greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
  else pg_current_wal_lsn() end`;

/** A physical sender belongs to no database, and a logical one to the database that it decodes. */
export const replicas = sql`(
  select r.application_name as name, r.state, r.sync_state, pg_wal_lsn_diff(${position}, r.replay_lsn) as lag_bytes,
         extract(epoch from r.replay_lag)::float8 as lag_seconds
  from pg_stat_replication r join pg_stat_activity a on a.pid = r.pid
  where coalesce(a.datname, current_database()) = current_database())`;

export const slots = sql`(
  select slot_name as name, slot_type as type, plugin, active, wal_status,
         pg_wal_lsn_diff(${position}, restart_lsn) as retained_bytes, greatest(age(xmin), age(catalog_xmin)) as xid_age
  from pg_replication_slots where coalesce(database, current_database()) = current_database())`;

/** One row on a standby. With nothing left to replay, the age of the last transaction shows an idle primary, not lag. */
export const recovery = sql`(
  select exists (select from pg_stat_wal_receiver) as receiving, pg_is_wal_replay_paused() as paused,
         pg_last_wal_receive_lsn() as received_lsn, pg_last_wal_replay_lsn() as replayed_lsn,
         pg_wal_lsn_diff(${position}, pg_last_wal_replay_lsn()) as lag_bytes,
         case when pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn() and exists (select from pg_stat_wal_receiver) then 0
              else extract(epoch from now() - pg_last_xact_replay_timestamp())::float8 end as lag_seconds
  where pg_is_in_recovery())`;

export const replicationStatus = readTool({
  name: 'replication_status',
  description: 'Whether this is a primary or a standby, with replicas, lag, slots and subscriptions.',
  volatile: ['wal_lsn', 'recovery', 'replicas', 'slots', 'subscriptions'],
  run: async (db) => {
    const [status] = await db.objects<object>(sql`
      select case when pg_is_in_recovery() then 'standby' else 'primary' end as role, ${position} as wal_lsn,
             (select to_json(r) from ${recovery} r) as recovery,
             array(select to_json(r) from ${replicas} r order by name, lag_bytes) as replicas,
             array(select to_json(s) from ${slots} s order by name) as slots,
             array(select json_build_object('name', s.subname, 'enabled', s.subenabled, 'last_message',
                            (select max(last_msg_receipt_time) from pg_stat_subscription where subid = s.oid))
                   from pg_subscription s where s.oid in (
                     select r.srsubid from pg_subscription_rel r join pg_class c on c.oid = r.srrelid
                     join pg_namespace n on n.oid = c.relnamespace where ${visible(db)})
                   order by s.subname) as subscriptions`);
    return { ...status, note: await partialViewNote(db) };
  },
});
