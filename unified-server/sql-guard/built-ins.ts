const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** `i`mmutable, `s`table or `v`olatile, as in `pg_proc`. */
export type Volatility = 'i' | 's' | 'v';

/** Volatile only because they answer differently each time, as one form of `timezone` does in Postgres 14. */
const HARMLESS_VOLATILE = words(`
  random random_normal array_sample array_shuffle gen_random_uuid uuidv4 uuidv7 clock_timestamp timeofday current_query
  timezone bernoulli system pg_sleep pg_sleep_for pg_sleep_until
  pg_database_size pg_tablespace_size pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size
  pg_partition_tree pg_partition_ancestors pg_collation_actual_version pg_jit_available
  pg_is_in_recovery pg_is_wal_replay_paused pg_current_wal_lsn pg_current_wal_insert_lsn pg_current_wal_flush_lsn
  pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_xact_commit_timestamp
  pg_xact_status txid_status`);

/** Stable, and yet they do more than compute. */
const UNSAFE_STABLE: [RegExp, string][] = [
  [/^(table|schema|database|query|cursor)_to_xml/, 'reads relations that are named in a string'],
  [/^pg_stat_get_(activity|backend_|progress_info|wal_senders|wal_receiver|subscription)/, 'reads other sessions'],
  [/^(pg_cursor|pg_prepared_statement)$/, 'reads statement texts'],
  [/^(pg_show_all_settings|pg_config)$/, "reads the server's configuration"],
  [/^(domain|record|array|range|multirange)_in$/, 'runs the checks of a type that is given by number'],
  [/^(txid_current|pg_current_xact_id)$/, 'uses up a transaction id'],
];

/** They read a value as the type that their second argument names. */
export const TAKES_TYPE_NAME = words('pg_input_is_valid pg_input_error_info');

/** Why one of Postgres's own functions may not run, if it may not. */
export function builtInObjection(name: string, volatility: Volatility): string | undefined {
  if (volatility === 'v')
    return HARMLESS_VOLATILE.has(name) ? undefined : 'may have side effects, or read outside the product';
  return UNSAFE_STABLE.find(([pattern]) => pattern.test(name))?.[1];
}

/** Their stable functions only compute. Others' may not: `tablefunc`'s are stable, and run SQL from a string. */
const COMPUTING_EXTENSIONS = words(`
  btree_gin btree_gist citext cube earthdistance fuzzystrmatch hstore intarray isn ltree pg_trgm pgcrypto seg unaccent
  uuid-ossp vector postgis`);
const UNSAFE_IN_EXTENSIONS = /^(_?postgis_(stats|selectivity|join_selectivity|index_extent)|_?st_estimated_?extent)$/;
const HARMLESS_IN_EXTENSIONS = words(`
  uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 gen_random_uuid gen_random_bytes gen_salt system_rows`);

/** Whether an extension's function is known to do nothing but compute. */
export function onlyComputes(extension: string, name: string, volatility: Volatility): boolean {
  if (volatility === 'v') return HARMLESS_IN_EXTENSIONS.has(name);
  return volatility === 'i' || (COMPUTING_EXTENSIONS.has(extension) && !UNSAFE_IN_EXTENSIONS.test(name));
}

/** They hold names, definitions and counters. Any other may hold values, secrets or other sessions' statements. */
const OPEN_CATALOGUES = words(`
  pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members pg_cast pg_class pg_collation
  pg_constraint pg_conversion pg_database pg_default_acl pg_depend pg_description pg_enum pg_event_trigger pg_extension
  pg_foreign_table pg_index pg_inherits pg_init_privs pg_language pg_namespace pg_opclass pg_operator pg_opfamily
  pg_partitioned_table pg_policy pg_proc pg_publication pg_publication_namespace pg_publication_rel pg_range pg_rewrite
  pg_seclabel pg_sequence pg_shdepend pg_shdescription pg_statistic_ext pg_tablespace pg_transform pg_trigger
  pg_ts_config pg_ts_config_map pg_ts_dict pg_ts_parser pg_ts_template pg_type
  pg_available_extensions pg_available_extension_versions pg_group pg_indexes pg_matviews pg_policies
  pg_publication_tables pg_roles pg_rules pg_tables pg_timezone_abbrevs pg_timezone_names pg_user pg_views pg_settings
  pg_stat_database pg_stat_database_conflicts pg_stat_archiver pg_stat_bgwriter pg_stat_checkpointer pg_stat_io
  pg_stat_slru pg_stat_wal pg_stat_user_functions`);
const TABLE_COUNTERS = /^pg_stat(io)?_(all|sys|user)_(tables|indexes|sequences)$/;
/** The options of foreign servers and user mappings hold passwords. */
const CLOSED_INFORMATION = /^(_pg_|(user_mapping|foreign_server|foreign_data_wrapper)_options$)/;

export function isOpenCatalogue(schema: string, name: string): boolean {
  if (schema === 'information_schema') return !CLOSED_INFORMATION.test(name);
  return schema === 'pg_catalog' && (OPEN_CATALOGUES.has(name) || TABLE_COUNTERS.test(name));
}

/** Matches the settings whose values can hold a credential. Postgres and JavaScript read it alike. */
export const SECRET_SETTING = '(conninfo|_command|password|passphrase|secret|token|key)$|\\..*(passw|secret)';
