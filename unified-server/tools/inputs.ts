import { z } from 'zod';
import { type ReadStatement, readStatement } from '../sql-guard/read.ts';

/**
 * A caller's SQL. One that is not a single read is refused here, before a connection is taken. A `transform` would
 * hang a closure on its result, which V8 puts in the old generation, so each statement would wait for a major collection.
 */
export const callerSql = z
  .codec(z.string(), z.custom<ReadStatement>(), { decode: readStatement, encode: ({ text }) => text })
  .describe('One SELECT, VALUES, TABLE, EXPLAIN or SHOW.');

export const params = z.array(z.unknown()).max(65_535).optional().describe('Values for $1, $2, …');

export const tableName = z.string().min(1).describe('table or schema.table');

/** Spread into the input of a listing, and pass the parsed arguments to `db.page`. */
export const paging = {
  offset: z.int().min(0).default(0),
  limit: z.int().min(1).default(200),
};

export const columnNames = z.array(z.string()).min(1).max(1600).optional();
