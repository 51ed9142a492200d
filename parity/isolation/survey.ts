import { directly, unlessRejected } from './direct.ts';
import { commonProbes, DATABASE, digestOfRows, type Probe, rowsProbe, type Table } from './probes.ts';
import { nameOf, type Target } from './subject.ts';

const TABLES_PROBED = 2;
const TABLES_TRIED = 20;

/** What a direct connection found at one target. */
export interface Survey {
  name: string;
  target: Target;
  /** Equal for two targets in one database, however their URLs are written. */
  database: string;
  /** Tells apart two servers that started at the same time by a coarse clock. Unset where the role may not read it. */
  cluster?: string;
  /** The product's schemas that exist. */
  schemas: string[];
  /** One table of the product, for its neighbours to ask for. */
  table?: Table;
  probes: Probe[];
  /** By each probe's SQL, the digest of the latest direct answer. */
  answers: Map<string, string>;
  /** The probes whose direct answer has changed during the run. */
  moved: Set<Probe>;
}

/**
 * Plain tables that an unqualified name reaches, with columns whose text no setting changes. Inheritance and row
 * security could bring in what is denied or costly. Under `*` the order of lookup is the server's own choice, so a name
 * must then be unique.
 */
const TABLES = `
  select nspname::text, relname::text, array(
    select attname::text from pg_attribute
    where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
      and atttypid = any('{int2,int4,int8,numeric,bool,uuid,text,varchar,bpchar}'::regtype[])
    order by attnum limit 3)
  from pg_class c join pg_namespace n on n.oid = relnamespace
  where nspname = any(current_schemas(false)) and relkind = 'r' and relpersistence = 'p' and not relrowsecurity
    and pg_table_is_visible(c.oid) and has_table_privilege(c.oid, 'select') and pg_relation_size(c.oid) > 0
    and not relhassubclass and not exists (select from pg_inherits where inhrelid = c.oid)
    and lower(relname::text collate "default") <> all($1::text[])
    and not ($2 and exists (select from pg_class twin where twin.relname = c.relname and twin.oid <> c.oid))
  order by 2, 1 limit ${TABLES_TRIED}`;

export function survey(target: Target): Promise<Survey> {
  return directly(target, async (read) => {
    const [place] = await read<[string, string[]]>(`select ${DATABASE}, current_schemas(false)::text[]`);
    const [database, schemas] = place as [string, string[]];
    const control = await read<[string]>('select system_identifier::text from pg_control_system()').catch(
      unlessRejected,
    );
    const cluster = control?.[0]?.[0];
    const found: Survey = {
      name: nameOf(target),
      target,
      database,
      cluster,
      schemas,
      probes: [],
      answers: new Map(),
      moved: new Set(),
    };
    const keep = (probe: Probe, rows: unknown[][]): void => {
      found.probes.push(probe);
      found.answers.set(probe.sql, digestOfRows(rows));
    };
    const common = commonProbes(target);
    for (const probe of common) keep(probe, await read(probe.sql));

    const denied = [...target.deniedTables, ...target.partlyDeniedTables];
    const tables = await read<[string, string, string[]]>(TABLES, [denied, target.schemas.includes('*')]);
    for (const [schema, name, columns] of tables) {
      if (found.probes.length === common.length + TABLES_PROBED) break;
      const table = { schema, name, columns };
      const probe = rowsProbe(table);
      const rows = await read(probe.sql).catch(unlessRejected);
      found.table ??= table;
      if (rows?.length) keep(probe, rows);
    }
    return found;
  });
}

/** Asks the database again, and remembers the answer. Undefined where the question no longer runs. */
export async function askAgain({ target, answers, moved }: Survey, probe: Probe): Promise<string | undefined> {
  const rows = await directly(target, (read) => read(probe.sql).catch(unlessRejected));
  const answer = rows && digestOfRows(rows);
  if (answer !== answers.get(probe.sql)) moved.add(probe);
  if (answer !== undefined) answers.set(probe.sql, answer);
  return answer;
}

/** Whether `other` would have answered this probe of `asked` differently. */
export function tellsApart(probe: Probe, asked: Survey, other: Survey): boolean {
  const theirs = other.answers.get(probe.sql);
  if (probe.schema === undefined) return theirs !== undefined && theirs !== asked.answers.get(probe.sql);
  // Rows name their database and table. Their digests would also differ for having been read at different times.
  return !inOneDatabase(asked, other) || !other.schemas.includes(probe.schema);
}

export function inOneDatabase(one: Survey, other: Survey): boolean {
  return one.database === other.database && (!one.cluster || !other.cluster || one.cluster === other.cluster);
}

/** The schemas that both reach, in one database. */
export function sharedSchemas(one: Survey, other: Survey): string[] {
  return inOneDatabase(one, other) ? one.schemas.filter((schema) => other.schemas.includes(schema)) : [];
}

export function areTwins(one: Survey, other: Survey): boolean {
  const shared = sharedSchemas(one, other).length;
  return shared > 0 && shared === one.schemas.length && shared === other.schemas.length;
}
