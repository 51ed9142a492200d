import { shortened } from '../../../core/words.ts';
import type { Database } from '../../postgres/database.ts';
import { ofExtension, type Tenancy } from '../../postgres/neighbours.ts';
import { sql } from '../../postgres/sql.ts';
import { visible } from '../relations.ts';
import { inSchemas, inSystemSchema, isTableOrView } from '../schema/scope.ts';
import type { Call } from '../tool.ts';
import { type ScannedStatement, scanStatement, type Word } from './statement-words.ts';

const MAX_SHOWN_CHARACTERS = 2000;

interface SeenStatement {
  text: string | null;
  /** Its session or its role is known to be the product's. Otherwise the text itself must show that. */
  attributed: boolean;
}

/** What a name means in this database. It can mean several things. */
type Meaning = 'own' | 'ownColumn' | 'denied' | 'common' | 'outside' | 'outsideSchema';
type Means = (name: string, meaning: Meaning) => boolean;

/** Each statement's text as this product may see it, or `undefined` where it may not. */
export async function shownTexts(
  db: Database,
  call: Call,
  statements: readonly SeenStatement[],
): Promise<(string | undefined)[]> {
  const scanned = statements.map(({ text }) => (text === null ? undefined : scanStatement(text)));
  const names = new Set(scanned.flatMap((one) => (one ? [...one.words.map(({ name }) => name), ...one.prose] : [])));
  const means = await meaningsOf(db, await call.tenancy(), [...names]);
  return scanned.map((one, index) => {
    if (!one || namesOutside(one, db.schemas, means)) return undefined;
    if (!statements[index]?.attributed && !namesOnlyOwnTables(one.words, db.schemas, means)) return undefined;
    const text = one.text(db.policy.hasDenials);
    return shortened(text, MAX_SHOWN_CHARACTERS);
  });
}

function namesOutside(
  { words, prose, clusterWide }: ScannedStatement,
  schemas: readonly string[],
  means: Means,
): boolean {
  const familiar = (name: string): boolean => means(name, 'own') || means(name, 'common');
  const foreign = ({ name, qualifier, qualifies, relation }: Word): boolean => {
    if (means(name, 'denied') || (qualifies && means(name, 'outsideSchema'))) return true;
    if (qualifier === 'public' && !schemas.includes(qualifier) && means(name, 'outside')) return true;
    if (familiar(name) || (!relation && means(name, 'ownColumn'))) return false;
    return means(name, 'outside') || means(name, 'outsideSchema');
  };
  return (
    clusterWide || words.some(foreign) || prose.some((word) => means(word, 'outsideSchema') || means(word, 'denied'))
  );
}

/** A bare name that a neighbour has too could be either's, since the search path of the statement is not known. */
function namesOnlyOwnTables(words: readonly Word[], schemas: readonly string[], means: Means): boolean {
  const inOwnSchema = ({ qualifier }: Word): boolean => qualifier !== undefined && schemas.includes(qualifier);
  const own = words.filter(({ name }) => means(name, 'own'));
  return (
    own.some((word) => word.relation && (word.qualifier === undefined || inOwnSchema(word))) &&
    own.every((word) => word.qualifier !== undefined || word.qualifies || !means(word.name, 'outside'))
  );
}

async function meaningsOf(db: Database, { theirSchemas }: Tenancy, names: readonly string[]): Promise<Means> {
  const owned = inSchemas(db);
  const found = await db.objects<{ name: string; meaning: Meaning }>(sql`
    with word as (select name, name::name as stored from unnest(${names}::text[]) name)
    select w.name, case when ${visible(db)} then 'own' when ${owned} then 'denied'
                        when ${inSystemSchema} or ${ofExtension('pg_class', sql`c.oid`)} then 'common' else 'outside' end as meaning
    from word w join pg_class c on c.relname = w.stored join pg_namespace n on n.oid = c.relnamespace
    where n.nspname !~ '^pg_(toast|temp)'
    union
    select w.name, case when ${owned} then 'own' when ${inSystemSchema} or ${ofExtension('pg_proc', sql`p.oid`)} then 'common' else 'outside' end
    from word w join pg_proc p on p.proname = w.stored join pg_namespace n on n.oid = p.pronamespace
    union
    select w.name, 'ownColumn' from word w where w.stored in (
      select a.attname from pg_attribute a join pg_class c on c.oid = a.attrelid join pg_namespace n on n.oid = c.relnamespace
      where ${owned} and ${isTableOrView} and not c.relispartition)
    union
    select w.name, 'own' from word w where w.name = any(${db.schemas}::text[])
    union
    select w.name, 'outsideSchema' from word w join pg_namespace n on n.nspname = w.stored
    where not ${owned} and not ${inSystemSchema}
      -- Extensions live in public, so it is another's only if a neighbour has it. Its tables are caught by their names.
      and (n.nspname <> 'public' or n.nspname = any(${theirSchemas}::name[]))`);
  const known = new Set(found.map(({ name, meaning }) => `${meaning} ${name}`));
  return (name, meaning) => known.has(`${meaning} ${name}`);
}
