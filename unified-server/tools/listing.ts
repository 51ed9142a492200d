import { asItIs } from '../postgres/cells.ts';
import { dataRowOf } from '../postgres/data-row.ts';
import type { Database, Page } from '../postgres/database.ts';
import { Layout, Rows } from '../postgres/rows.ts';

/** A page of rows that we have worked on, as an answer. `records` start at the page, and `columns` gives each one's type. */
export function listing(db: Database, columns: Record<string, string>, records: readonly object[], page: Page): Rows {
  const names = Object.keys(columns);
  const rows = new Rows(
    {
      rows: records.map((record) => dataRowOf(names.map((name) => JSON.stringify(Reflect.get(record, name) ?? null)))),
      cut: false,
    },
    new Layout(Object.entries(columns).map(([name, type]) => ({ name, type, encode: asItIs }))),
    pageSize(db, page),
  );
  rows.offset = page.offset;
  return rows;
}

export function pageSize(db: Database, { limit }: Page): number {
  return Math.min(limit, db.limits.maxRows);
}
