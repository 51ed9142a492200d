import { z } from 'zod';
import { CutoverError, toCutoverError } from '../../../core/errors.ts';
import type { AdminDatabase, Database } from '../../postgres/database.ts';
import { identifier, quoted, sql } from '../../postgres/sql.ts';
import { tableName } from '../inputs.ts';
import { spellings, visible, withPartitions } from '../relations.ts';
import { relations } from '../schema/scope.ts';
import { adminTool } from '../tool.ts';
import { needing, OWNER_HINT } from './privileges.ts';
import { checkPartitions, findStoredTable } from './stored-table.ts';

/** How Postgres names the copies that a concurrent rebuild works with. */
const WORKING_COPY = /_cc(new|old)\d*$/;

interface Subject {
  schema: string;
  name: string;
  oid: number;
  tableOid: number;
}

interface Index {
  oid: number;
  schema: string;
  name: string;
  file: number;
  valid: boolean;
  /** It is among those that the call asks to rebuild. */
  asked: boolean;
}

export const reindex = adminTool({
  name: 'reindex',
  description:
    'Rebuilds one `index`, or all of a `table`, within limits.timeoutMs. Concurrently, writes go on meanwhile.',
  input: { table: tableName.optional(), index: z.string().min(1).optional(), concurrently: z.boolean().default(true) },
  run: async (db, { table, index, concurrently }, call) => {
    const subject = await findSubject(db, table, index);
    const before = await indexesOf(db, subject);
    const command = sql`reindex ${index === undefined ? sql`table` : sql`index`} ${concurrently ? sql`concurrently` : sql``}
                        ${identifier(subject.schema, subject.name)}`;
    try {
      await needing(OWNER_HINT, db.command(command));
    } catch (error) {
      throw concurrently ? await clearUp(await call.uncancellable(), subject, before, toCutoverError(error)) : error;
    }
    // Postgres only warns of an index that it skips. One that was rebuilt has a new file.
    const oldFiles = new Set(before.map(({ file }) => file));
    const asked = (await indexesOf(db, subject)).filter((one) => one.asked);
    const skipped = asked.filter(({ file }) => oldFiles.has(file)).map(({ schema, name }) => quoted(schema, name));
    const note =
      'A concurrent rebuild of a table skips invalid indexes and exclusion constraints. Pass `concurrently: false`. ' +
      'An index that ends in _ccnew or _ccold is left from an interrupted rebuild: drop it.';
    return {
      schema: subject.schema,
      name: subject.name,
      concurrently,
      rebuilt: asked.length - skipped.length,
      ...(skipped.length > 0 && { skipped, note }),
    };
  },
});

async function findSubject(db: Database, table: string | undefined, index: string | undefined): Promise<Subject> {
  if (index !== undefined && table === undefined) return findIndex(db, index);
  if (table === undefined || index !== undefined)
    throw new CutoverError(
      'invalid_arguments',
      'Exactly one of `table` and `index` is needed.',
      '`list_indexes` shows both.',
    );
  const found = await findStoredTable(db, table);
  return { ...found, tableOid: found.oid };
}

async function findIndex(db: Database, written: string): Promise<Subject> {
  const [subject, ...others] = await db.objects<Subject>(sql`
    select schema, name, oid, "tableOid" from (
      select n.nspname as schema, x.relname as name, x.oid, c.oid as "tableOid", rank() over (order by spelling.rank) as place
      from ${relations} join pg_index i on i.indrelid = c.oid join pg_class x on x.oid = i.indexrelid
      join ${spellings(written)} on x.relname = spelling.name and n.nspname = coalesce(spelling.schema, n.nspname)
      where ${visible(db)}) spelt
    where place = 1 order by 1, 2`);
  if (!subject)
    throw new CutoverError('not_found', `This product has no index "${written}".`, '`list_indexes` shows what it has.');
  if (others.length > 0) {
    const hint = `Name one of: ${[subject, ...others].map((one) => quoted(one.schema, one.name)).join(', ')}.`;
    throw new CutoverError('invalid_arguments', `Several schemas have an index "${written}".`, hint);
  }
  await checkPartitions(db, subject.tableOid, written);
  return subject;
}

/** Every stored index of the subject's table, of its partitions and of their TOAST tables. */
function indexesOf(db: Database, { schema, name, oid, tableOid }: Subject): Promise<Index[]> {
  // A concurrent rebuild gives an index a new OID, so only its name finds it afterwards.
  const named = sql`(select x.oid from pg_class x join pg_namespace n on n.oid = x.relnamespace where n.nspname = ${schema} and x.relname = ${name})`;
  const asked =
    oid === tableOid
      ? sql`i.indrelid = t.oid`
      : sql`(x.oid = ${named} or x.oid in (select relid from pg_partition_tree(${named})))`;
  return db.objects<Index>(sql`
    select x.oid, n.nspname as schema, x.relname as name, x.relfilenode as file, i.indisvalid as valid, ${asked} as asked
    from pg_class t join pg_index i on i.indrelid in (t.oid, t.reltoastrelid)
    join pg_class x on x.oid = i.indexrelid join pg_namespace n on n.oid = x.relnamespace
    where t.oid in (${withPartitions(tableOid)}) and x.relkind = 'i' order by 2, 3`);
}

/** Drops the invalid copies that an interrupted rebuild left, since writes keep them up. The error names any that stay. */
async function clearUp(
  db: AdminDatabase,
  subject: Subject,
  before: readonly Index[],
  error: CutoverError,
): Promise<CutoverError> {
  const alreadyInvalid = new Set(before.filter(({ valid }) => !valid).map(({ oid }) => oid));
  const withHint = (hint: string): CutoverError =>
    new CutoverError(error.code, `${error.message} ${hint}`, error.hint, { cause: error });
  const now = await indexesOf(db, subject).catch(() => undefined);
  if (!now) return withHint('It may have left invalid indexes, which `index_problems` shows.');
  const left = now.filter(({ oid, name, valid }) => !valid && !alreadyInvalid.has(oid) && WORKING_COPY.test(name));
  for (const [at, { schema, name }] of left.entries()) {
    try {
      await db.command(sql`drop index concurrently if exists ${identifier(schema, name)}`);
    } catch {
      // What stopped this one, most often the transaction that held up the rebuild, would stop the rest too.
      const drops = left.slice(at).map((one) => `DROP INDEX CONCURRENTLY ${quoted(one.schema, one.name)};`);
      return withHint(`It left invalid indexes that could not be dropped. Run: ${drops.join(' ')}`);
    }
  }
  return error;
}
