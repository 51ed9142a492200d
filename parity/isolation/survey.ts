import { directly, type Read, unlessRejected } from './direct.ts';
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
  /** The product's schemas that exist. */
  schemas: string[];
  /** One table of the product, for its neighbours to ask for. */
  table?: Table;
  probes: Probe[];
  /** By probe id, the digest of the latest direct answer. */
  answers: Map<string, string>;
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
    and not exists (select from unnest($1::text[]) denied where starts_with(denied || '.', nspname || '.' || relname || '.'))
    and not ($2 and exists (select from pg_class twin where twin.relname = c.relname and twin.oid <> c.oid))
  order by 2, 1 limit ${TABLES_TRIED}`;

export function survey(target: Target): Promise<Survey> {
  return directly(target, async (read) => {
    const [place] = await read<[string, string[]]>(`select ${DATABASE}, current_schemas(false)::text[]`);
    const [database, schemas] = place as [string, string[]];
    const found: Survey = { name: nameOf(target), target, database, schemas, probes: [], answers: new Map() };
    const keep = (probe: Probe, rows: unknown[][]): void => {
      found.probes.push(probe);
      found.answers.set(probe.id, digestOfRows(rows));
    };
    for (const probe of commonProbes) keep(probe, await ask(read, target, probe));

    const denied = [...target.denyTables, ...target.denyColumns];
    const tables = await read<[string, string, string[]]>(TABLES, [denied, target.schemas.includes('*')]);
    for (const [schema, name, columns] of tables) {
      if (found.probes.length === commonProbes.length + TABLES_PROBED) break;
      const table = { schema, name, columns };
      const probe = rowsProbe(table);
      const rows = await ask(read, target, probe).catch(unlessRejected);
      found.table ??= table;
      if (rows?.length) keep(probe, rows);
    }
    return found;
  });
}

/** Asks the database again, and remembers the answer. Undefined where the question no longer runs. */
export async function askAgain({ target, answers }: Survey, probe: Probe): Promise<string | undefined> {
  const rows = await directly(target, (read) => ask(read, target, probe).catch(unlessRejected));
  if (rows === undefined) return undefined;
  answers.set(probe.id, digestOfRows(rows));
  return answers.get(probe.id);
}

/** Whether `other` would have answered this probe of `asked` differently. */
export function tellsApart(probe: Probe, asked: Survey, other: Survey): boolean {
  if (probe.schema === undefined) return asked.answers.get(probe.id) !== other.answers.get(probe.id);
  // Rows name their database and table. Their digests would also differ for having been read at different times.
  return asked.database !== other.database || !other.schemas.includes(probe.schema);
}

/** The schemas that both reach, in one database. */
export function sharedSchemas(one: Survey, other: Survey): string[] {
  return one.database === other.database ? one.schemas.filter((schema) => other.schemas.includes(schema)) : [];
}

export function areTwins(one: Survey, other: Survey): boolean {
  const shared = sharedSchemas(one, other).length;
  return shared > 0 && shared === one.schemas.length && shared === other.schemas.length;
}

function ask(read: Read, target: Target, probe: Probe): Promise<unknown[][]> {
  const { sql, values } = probe.direct(target);
  return read(sql, values);
}
