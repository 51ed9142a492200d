import { type Encoder, encoderFor } from './cells.ts';
import type { Field, RawRows } from './connection.ts';
import { cellsOf } from './data-row.ts';
import { type Sql, sql } from './sql.ts';

export const FIRST_USER_OID = 16_384;
/** A product's own type can be renamed. A built-in one cannot. */
const USER_TYPE_MS = 10_000;

export interface ColumnType {
  name: string;
  encode: Encoder;
}

/** The names and encoders of one database's types, looked up as answers first show them. */
export class ColumnTypes {
  readonly #known = new Map<number, ColumnType & { until: number }>();

  async of(fields: readonly Field[], run: (query: Sql) => Promise<RawRows>): Promise<ColumnType[]> {
    const now = performance.now();
    const missing = fields
      .map(({ dataTypeID }) => dataTypeID)
      .filter((oid) => !((this.#known.get(oid)?.until ?? 0) > now));
    if (missing.length > 0) {
      for (const [oid, name, base, dimensions] of (await run(describeTypes(missing))).rows.map(cellsOf)) {
        const until = Number(oid) < FIRST_USER_OID ? Number.POSITIVE_INFINITY : now + USER_TYPE_MS;
        this.#known.set(Number(oid), {
          name: name as string,
          encode: encoderFor(Number(base), Number(dimensions)),
          until,
        });
      }
    }
    // A type that was dropped since the answer came has no name any more.
    return fields.map(({ dataTypeID }) => this.#known.get(dataTypeID) ?? { name: 'unknown', encode: encoderFor(0, 0) });
  }
}

/** Unwraps domains and arrays down to the base type. `box[]` is left whole, as its members are not split by commas. */
function describeTypes(oids: number[]): Sql {
  return sql`
    with recursive unwrapped as (
      select oid, typname, oid as base, 0 as dimensions, 0 as step from pg_catalog.pg_type where oid = any(${oids}::oid[])
      union all
      select u.oid, u.typname, case t.typtype when 'd' then t.typbasetype else t.typelem end,
             u.dimensions + (t.typtype <> 'd')::int, u.step + 1
      from unwrapped u join pg_catalog.pg_type t on t.oid = u.base
      where t.typtype = 'd' or (t.typoutput = 'pg_catalog.array_out'::regproc and t.typelem <> 0 and t.typdelim = ','))
    select distinct on (oid) oid, typname, base, dimensions from unwrapped order by oid, step desc`;
}
