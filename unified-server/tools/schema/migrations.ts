import { CutoverError } from '../../../core/errors.ts';
import type { Database, Page } from '../../postgres/database.ts';
import { quoted, sql } from '../../postgres/sql.ts';
import { readStatement } from '../../sql-guard/read.ts';
import { paging } from '../inputs.ts';
import { readTool } from '../tool.ts';
import { listed, relations, schemaName } from './scope.ts';

/** A product with a schema for each tenant has a history in each. */
const MAX_HISTORIES = 20;

interface Migrator {
  tool: string;
  tables: string[];
  /** Those that tell its table from another of the same name. */
  columns: string[];
  select: string;
  newestFirst: string;
}

/** The first that fits wins, so golang-migrate comes before Rails. */
const MIGRATORS: Migrator[] = [
  {
    tool: 'Flyway',
    tables: ['flyway_schema_history', 'schema_version'],
    columns: ['installed_rank', 'version', 'description', 'installed_on', 'success'],
    select: `version, description as name, installed_on as applied_at, case when success then 'applied' else 'failed' end as status`,
    newestFirst: 'installed_rank desc',
  },
  {
    tool: 'Liquibase',
    tables: ['databasechangelog', 'DATABASECHANGELOG'],
    columns: ['id', 'filename', 'dateexecuted', 'orderexecuted', 'exectype'],
    select: `id as version, filename as name, dateexecuted as applied_at,
             case exectype when 'EXECUTED' then 'applied' else lower(exectype) end as status`,
    newestFirst: 'dateexecuted desc, orderexecuted desc',
  },
  {
    tool: 'Prisma',
    tables: ['_prisma_migrations'],
    columns: ['migration_name', 'started_at', 'finished_at', 'rolled_back_at'],
    select: `migration_name as name, finished_at as applied_at,
             case when rolled_back_at is not null then 'rolled back' when finished_at is null then 'unfinished' else 'applied' end as status`,
    newestFirst: 'started_at desc, migration_name desc',
  },
  {
    tool: 'golang-migrate',
    tables: ['schema_migrations'],
    columns: ['version', 'dirty'],
    select: `version::text, case when dirty then 'dirty' else 'applied' end as status`,
    newestFirst: 'm.version desc',
  },
  {
    tool: 'Rails',
    tables: ['schema_migrations'],
    columns: ['version'],
    select: 'version::text',
    newestFirst: 'length(m.version::text) desc, m.version desc',
  },
  {
    tool: 'Django',
    tables: ['django_migrations'],
    columns: ['id', 'app', 'name', 'applied'],
    select: `app || '.' || name as name, applied as applied_at`,
    newestFirst: 'id desc',
  },
  {
    tool: 'Alembic',
    tables: ['alembic_version'],
    columns: ['version_num'],
    select: 'version_num as version',
    newestFirst: 'version_num',
  },
  {
    tool: 'Knex',
    tables: ['knex_migrations'],
    columns: ['id', 'name', 'batch', 'migration_time'],
    select: 'name, batch, migration_time as applied_at',
    newestFirst: 'id desc',
  },
  {
    tool: 'goose',
    tables: ['goose_db_version'],
    columns: ['id', 'version_id', 'is_applied', 'tstamp'],
    select: `version_id::text as version, tstamp as applied_at, case when is_applied then 'applied' else 'rolled back' end as status`,
    newestFirst: 'id desc',
  },
  { tool: 'Sequelize', tables: ['SequelizeMeta'], columns: ['name'], select: 'name', newestFirst: 'name desc' },
  {
    tool: 'TypeORM',
    tables: ['migrations', 'typeorm_migrations'],
    columns: ['id', 'timestamp', 'name'],
    select: 'm.timestamp::text as version, name',
    newestFirst: 'id desc',
  },
  {
    // Its `created_at` is when the migration was generated, not when it ran.
    tool: 'Drizzle',
    tables: ['__drizzle_migrations'],
    columns: ['id', 'hash', 'created_at'],
    select: 'created_at::text as version, hash',
    newestFirst: 'id desc',
  },
];

const NONE = `No table of ${MIGRATORS.map(({ tool }) => tool).join(', ')} is in these schemas. If it is in another, add that to the product's \`schemas\`.`;

interface Candidate {
  schema: string;
  table: string;
  columns: string[];
}

/** These are the product's rows, so they are read as a caller's SQL would be. One that is refused hides no other. */
async function read(db: Database, { schema, table }: Candidate, migrator: Migrator, page: Page): Promise<object> {
  const { tool, select, newestFirst } = migrator;
  const text = `select ${select} from ${quoted(schema, table)} m order by ${newestFirst} offset $1 limit $2`;
  try {
    const guarded = await db.guard(readStatement(text));
    const rows = await db.query(guarded, { params: [page.offset, page.limit + 1], maxRows: page.limit });
    const nextOffset = rows.truncated ? page.offset + rows.length : undefined;
    return { tool, schema, table, migrations: rows.objects(), truncated: rows.truncated, nextOffset };
  } catch (error) {
    const unreadable = ['denied', 'outside_product', 'function_refused', 'sql_error'];
    if (!(error instanceof CutoverError && unreadable.includes(error.code))) throw error;
    return { tool, schema, table, note: `It cannot be read: ${error.message}` };
  }
}

export const listMigrations = readTool({
  name: 'list_migrations',
  description: 'Schema migrations, newest first, from the tables of Flyway, Prisma, Rails, Django and eight more.',
  input: { schema: schemaName, ...paging, limit: paging.limit.unwrap().default(20) },
  run: async (db, input) => {
    const candidates = await db.objects<Candidate>(sql`
      select n.nspname as schema, c.relname as table,
             array(select attname from pg_attribute where attrelid = c.oid and attnum > 0) as columns
      from ${relations}
      where c.relname = any(${MIGRATORS.flatMap(({ tables }) => tables)}::name[]) and c.relkind in ('r', 'p', 'v')
        and ${listed(db, input.schema)} order by 1, 2`);
    const known = candidates.flatMap((candidate) => {
      const migrator = MIGRATORS.find(
        ({ tables, columns }) =>
          tables.includes(candidate.table) && columns.every((column) => candidate.columns.includes(column)),
      );
      return migrator ? [{ candidate, migrator }] : [];
    });
    if (known.length === 0) return { histories: [], note: NONE };
    const histories = [];
    for (const { candidate, migrator } of known.slice(0, MAX_HISTORIES))
      histories.push(await read(db, candidate, migrator, input));
    const truncated = known.length > MAX_HISTORIES;
    const note = truncated
      ? `These are ${MAX_HISTORIES} of ${known.length} histories. Choose a \`schema\`.`
      : undefined;
    return { histories, truncated, note };
  },
});
