import type pg from 'pg';
import { z } from 'zod';

/** Runs one statement in a read-only transaction. Each cell is the text that Postgres sent. */
export type Read = (sql: string, values?: unknown[]) => Promise<pg.QueryArrayResult<(string | null)[]>>;

export interface LegacyTool {
  description: string;
  /** The tool's arguments, each a required string. */
  arguments: Record<string, z.ZodString>;
  run(read: Read, args: Record<string, string>): Promise<string>;
}

export const legacyTools: Record<string, LegacyTool> = {
  query: {
    description: 'Runs a read-only SQL query.',
    arguments: { sql: z.string() },
    async run(read, { sql = '' }) {
      // The bug that the demo is about: `OFFSET 10` holds this substring too.
      if (sql.toUpperCase().includes('SET ')) throw new Error('session control is not allowed');
      return table(read, sql);
    },
  },
};

/** Written as text, because a jsonb number may not survive `JSON.parse`. */
async function table(read: Read, sql: string): Promise<string> {
  const { fields, rows } = await read(sql);
  const oids = fields.map((field) => field.dataTypeID);
  const names = await read('select oid, typname from pg_catalog.pg_type where oid = any($1)', [oids]);
  const typeNames = new Map(names.rows.map(([oid, name]) => [Number(oid), name]));

  const columns = fields.map(({ name, dataTypeID }) => ({ name, type: typeNames.get(dataTypeID) }));
  const lines = rows.map((row) => `[${row.map((text, index) => cell(text, columns[index]?.type))}]`);
  return `{"columns":${JSON.stringify(columns)},"rows":[${lines}],"truncated":false}`;
}

function cell(text: string | null, type: string | null | undefined): string {
  if (text === null) return 'null';
  switch (type) {
    case 'bool':
      return String(text === 't');
    case 'json':
    case 'jsonb':
      return text;
    case 'int2':
    case 'int4':
    case 'float4':
    case 'float8':
      return Number.isFinite(Number(text)) ? text : JSON.stringify(text);
    default:
      return JSON.stringify(text);
  }
}
