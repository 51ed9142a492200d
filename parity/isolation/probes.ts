import pg from 'pg';
import { digestOf } from '../../core/digest.ts';
import { canonicalJson } from '../../core/json.ts';
import type { ToolCall } from '../../unified-server/mcp/tool-source.ts';
import type { Target } from './subject.ts';

/** A question that both the server and a direct connection can answer, in text cells that no setting changes. */
export interface Probe {
  /** What it asks for, in words. */
  about: string;
  /** Without the arguments that choose a target. */
  call: ToolCall;
  /** The columns of a listing that are compared. The default is all. */
  columns?: string[];
  /** How many rows of a listing are asked for. */
  limit?: number;
  /** The same question, for a direct connection. It also identifies the probe, whichever target is asked. */
  sql: string;
  /** Users' writes do not change its answer. */
  steady?: true;
  /** The schema of the table that it reads. */
  schema?: string;
}

export interface Table {
  schema: string;
  name: string;
  columns: string[];
}

/** Names repeat across servers, and copies share even their ids, so the start time says which server this is. */
export const DATABASE = `current_database()::text || ' ' || extract(epoch from pg_postmaster_start_time())::text`;

/** The first rows of the first page. Fetching by address needs no index, and costs the same in a table of any size. */
const FIRST_SLOTS = Array.from({ length: 16 }, (_, slot) => `'(0,${slot + 1})'`).join(', ');

const LISTED = 200;

export const databaseProbe: Probe = {
  ...byQuery('the database and role', `select ${DATABASE} || ' ' || current_user::text as database`),
  steady: true,
};

/** Schemas that hold extensions are left out, since the server adds those to every product's path. */
export const pathProbe: Probe = {
  ...byQuery(
    'the search path',
    'select nspname::text as schema from pg_namespace n where nspname = any(current_schemas(false)) ' +
      "and nspname !~ '^pg_' and not exists (select from pg_extension where extnamespace = n.oid)",
  ),
  steady: true,
};

const schemasProbe = byListing(
  'the list of schemas',
  'list_schemas',
  ['schema'],
  'select unnest(current_schemas(false)) order by 1',
);

const tablesProbe = byListing(
  'the list of tables',
  'list_tables',
  ['schema', 'name'],
  `select nspname, relname from pg_class join pg_namespace n on n.oid = relnamespace
   where nspname = any(current_schemas(false)) and relkind in ('r', 'p', 'v', 'm', 'f') and not relispartition
   order by 1, 2`,
);

/** The probes that need no table. Which tables a denial hides from a listing is the server's to decide. */
export function commonProbes({ deniedTables }: Target): Probe[] {
  return [databaseProbe, pathProbe, schemasProbe, ...(deniedTables.length === 0 ? [tablesProbe] : [])];
}

/**
 * Real rows, under an unqualified name. Each says which database and table it is from, so that two products with equal
 * rows still differ, and which version it is, so that a value that changes and changes back is seen to have moved.
 */
export function rowsProbe({ schema, name, columns }: Table): Probe {
  const cells = columns.map((column) => `left(${pg.escapeIdentifier(column)}::text, 40)`);
  const sql =
    `select ${[DATABASE, 'tableoid::text', 'xmin::text', ...cells].join(', ')} ` +
    `from ${pg.escapeIdentifier(name)} where ctid in (${FIRST_SLOTS}) order by ctid limit 3`;
  return { ...byQuery(`rows of ${name}`, sql), schema };
}

/** Only digests are kept, so that no row can reach a report. */
export function digestOfRows(rows: readonly unknown[][]): string {
  return digestOf(rows.map(canonicalJson).sort());
}

function byQuery(about: string, sql: string): Probe {
  return { about, call: { tool: 'query', arguments: { sql } }, sql };
}

function byListing(about: string, tool: string, columns: string[], sql: string): Probe {
  return { about, call: { tool, arguments: { limit: LISTED } }, columns, limit: LISTED, sql: `${sql} limit ${LISTED}` };
}
