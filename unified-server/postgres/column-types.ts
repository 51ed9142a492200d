import { Recurring } from '../../core/recurring.ts';
import { parseMessage } from './backend-messages.ts';
import { type Encoder, encoderFor } from './cells.ts';
import type { RawRows } from './connection.ts';
import { cellsOf } from './data-row.ts';
import { Layout } from './rows.ts';
import { type Sql, sql } from './sql.ts';

export const FIRST_USER_OID = 16_384;
/** A product's own type can be renamed. A built-in one cannot. */
const USER_TYPE_MS = 10_000;
const MAX_LAYOUTS = 200;
const JSON_TYPES = [114, 3802];

interface ColumnType {
  name: string;
  encode: Encoder;
  until: number;
}

interface Field {
  name: string;
  dataTypeID: number;
}

/** The names and encoders of one database's types, looked up as answers first show them. */
export class ColumnTypes {
  readonly #known = new Map<number, ColumnType>();
  /** By the bytes of a description. Most answers have the columns of a recent one. */
  readonly #layouts = new Recurring<{ layout: Layout; until: number }>(MAX_LAYOUTS);

  /** A promise only where a type has to be looked up. */
  layoutOf({ description }: RawRows, run: (query: Sql) => Promise<RawRows>): Layout | Promise<Layout> {
    const now = performance.now();
    const key = description?.toString('latin1') ?? '';
    const recent = this.#layouts.get(key);
    if (recent && recent.until > now) return recent.layout;

    const fields = description ? parseMessage<{ fields: Field[] }>(description).fields : [];
    const missing = fields.filter(({ dataTypeID }) => !((this.#known.get(dataTypeID)?.until ?? 0) > now));
    if (missing.length === 0) return this.#lay(key, fields);
    return run(describeTypes(missing.map(({ dataTypeID }) => dataTypeID))).then(({ rows }) => {
      for (const [oid, name, base, dimensions] of rows.map(cellsOf)) {
        this.#known.set(Number(oid), {
          name: name as string,
          encode: encoderFor(Number(base), Number(dimensions)),
          until: Number(oid) < FIRST_USER_OID ? Number.POSITIVE_INFINITY : now + USER_TYPE_MS,
        });
      }
      return this.#lay(key, fields);
    });
  }

  #lay(key: string, fields: readonly Field[]): Layout {
    let until = Number.POSITIVE_INFINITY;
    const layout = new Layout(
      fields.map(({ name, dataTypeID }) => {
        // A type that was dropped since the answer came has no name any more.
        const type = this.#known.get(dataTypeID) ?? { name: 'unknown', encode: encoderFor(0, 0), until: 0 };
        until = Math.min(until, type.until);
        return { name, type: type.name, encode: type.encode };
      }),
    );
    this.#layouts.offer(key, { layout, until });
    return layout;
  }
}

/** Whether each type is `json` or `jsonb`, or a domain over one. */
export async function areJson(oids: number[], run: (query: Sql) => Promise<RawRows>): Promise<boolean[]> {
  const own = oids.filter((oid) => oid >= FIRST_USER_OID);
  const unwrapped = own.length > 0 ? (await run(describeTypes(own))).rows.map(cellsOf) : [];
  const domains = unwrapped.flatMap(([oid, , base, dimensions]) =>
    JSON_TYPES.includes(Number(base)) && dimensions === '0' ? Number(oid) : [],
  );
  return oids.map((oid) => JSON_TYPES.includes(oid) || domains.includes(oid));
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
