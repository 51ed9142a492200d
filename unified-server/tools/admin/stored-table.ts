import { CutoverError } from '../../../core/errors.ts';
import type { Database } from '../../postgres/database.ts';
import { sql } from '../../postgres/sql.ts';
import { findRelation, type Relation, visible, withPartitions } from '../relations.ts';

/** The table that a command is to work on. Commands go down to every partition, so all must be the product's. */
export async function findStoredTable(db: Database, written: string): Promise<Relation> {
  const table = await findRelation(db, written);
  if (table.kind === 'view' || table.kind === 'foreign table') {
    const message = `"${written}" is a ${table.kind}, and stores nothing here.`;
    throw new CutoverError('invalid_arguments', message, 'Name a table or a materialized view.');
  }
  await checkPartitions(db, table.oid, written);
  return table;
}

export async function checkPartitions(db: Database, oid: number, written: string): Promise<void> {
  const strays = await db.objects(sql`
    select c.oid from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.oid in (${withPartitions(oid)}) and not (${visible(db)}) limit 1`);
  if (strays.length === 0) return;
  throw new CutoverError(
    'outside_product',
    `"${written}" has a partition outside this product.`,
    'Name its partitions one by one.',
  );
}
