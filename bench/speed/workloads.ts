import type { Contender } from './contenders.ts';
import { type DatabaseName, shipOf, TABLES, tableOf } from './data.ts';
import * as ask from './probes.ts';
import { call, orderOf, type Probe } from './probes.ts';

export interface Workload {
  title: string;
  database?: DatabaseName;
  /** The least that our rate, or for one caller the inverse of our p50, must be against the fastest peer's. */
  mustReach: number;
  /** One caller at a time, and over which transport. Otherwise sixteen, over HTTP. */
  alone?: 'http' | 'stdio';
  /** The nth request. Nothing for a contender that has no such tool. */
  probe(contender: Contender, n: number): Probe | undefined;
}

const SETTINGS = JSON.stringify(Array.from({ length: 16 }, (_, n) => ({ folder: `C:\\data\\${n}`, kept: n > 5 })));
const DIFF = `@@ -1,6 +1,6 @@\n${"-\tif (a < b) return 'old';\n+\tif (a <= b) return 'new';\n".repeat(6)}`;
const GREETINGS = 'Grüße, привет, こんにちは. '.repeat(8);
const LETTER = 'A "quoted" line, and then another.\n'.repeat(30);

function catalogue(database: 'few' | 'many'): Record<string, Workload> {
  const count = TABLES[database];
  const on = `on ${count.toLocaleString('en')} tables`;
  return {
    [`list-${database}`]: {
      title: `\`list_tables\` ${on}`,
      database,
      mustReach: 1,
      probe: ({ listTables }) => call(listTables?.(), tableOf(0), tableOf(9)),
    },
    [`describe-${database}`]: {
      title: `\`describe_table\` ${on}`,
      database,
      mustReach: 1,
      probe: ({ describeTable }, n) => {
        const table = tableOf(orderOf(n, count) - 1);
        return call(describeTable?.(table), `${table}_name`, `${table}_pkey`);
      },
    },
  };
}

export const workloads: Record<string, Workload> = {
  row: { title: 'One row by key', database: 'shop', mustReach: 1.25, probe: ask.oneRow },
  join: { title: 'A small join, never the same shape', database: 'shop', mustReach: 1, probe: ask.join },
  wide: { title: '830 rows of 14 columns', database: 'shop', mustReach: 4, probe: ask.wide },
  hop: {
    title: 'A gateway hop to a stdio echo',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`echo-${n}-`), `echo-${n}-`),
  },
  customer: { title: 'One customer by key', database: 'shop', mustReach: 1.25, probe: ask.customer },
  'varied-join': { title: 'A join whose every clause varies', database: 'shop', mustReach: 1, probe: ask.variedJoin },
  'wide-join': { title: '700 joined rows of 16 columns', database: 'shop', mustReach: 4, probe: ask.wideJoin },
  'long-hop': {
    title: 'A gateway hop with 1 KB of text',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`${LETTER}echo-${n}-`), `echo-${n}-`),
  },
  label: { title: "An order's label by key", database: 'shop', mustReach: 1.25, probe: ask.label },
  'nested-join': {
    title: 'A join to a subquery, under a new alias',
    database: 'shop',
    mustReach: 1,
    probe: ask.nestedJoin,
  },
  page: { title: 'A page of 900 rows of 13 columns', database: 'shop', mustReach: 4, probe: ask.page },
  'unicode-hop': {
    title: 'A gateway hop with text in three scripts',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`${GREETINGS}echo-${n}-`), `echo-${n}-`),
  },
  neighbour: { title: 'A self-join, under a new alias', database: 'shop', mustReach: 1, probe: ask.neighbour },
  ledger: { title: 'A ledger of 800 rows of 14 columns', database: 'shop', mustReach: 4, probe: ask.ledger },
  search: { title: "A customer's latest 20 orders", database: 'shop', mustReach: 1, probe: ask.latestOrders },
  report: { title: 'A grouped report, with text literals', database: 'shop', mustReach: 1, probe: ask.report },
  parcel: { title: 'A parcel by key, with quoted names', database: 'shop', mustReach: 1.25, probe: ask.parcel },
  'with-join': {
    title: 'A join to a WITH query, under a new name',
    database: 'shop',
    mustReach: 1,
    probe: ask.withJoin,
  },
  history: { title: '900 scattered rows of 14 columns', database: 'shop', mustReach: 4, probe: ask.history },
  'json-hop': {
    title: 'A gateway hop with JSON in its text',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`${SETTINGS}echo-${n}-`), `echo-${n}-`),
  },
  status: { title: "An order's status by key", database: 'shop', mustReach: 1.25, probe: ask.status },
  invoice: { title: 'A join for an invoice, with a new column', database: 'shop', mustReach: 1, probe: ask.invoice },
  manifest: { title: 'A manifest of 860 rows of 14 columns', database: 'shop', mustReach: 4, probe: ask.manifest },
  'diff-hop': {
    title: 'A gateway hop with a diff in its text',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`${DIFF}echo-${n}-`), `echo-${n}-`),
  },
  view: {
    title: 'One row of a view',
    database: 'shop',
    mustReach: 1,
    probe: ({ query }, n) => call(query?.(`select * from shipments where id = ${orderOf(n)}`), shipOf(orderOf(n))),
  },
  tools: {
    title: '`tools/list`',
    database: 'shop',
    mustReach: 1,
    probe: ({ query }) => query && { method: 'tools/list', expect: [query('').name] },
  },
  ...catalogue('few'),
  ...catalogue('many'),
  'alone-http': {
    title: 'One row, one caller, HTTP',
    database: 'shop',
    mustReach: 1,
    alone: 'http',
    probe: ask.oneRow,
  },
  'alone-stdio': {
    title: 'One row, one caller, stdio',
    database: 'shop',
    mustReach: 1,
    alone: 'stdio',
    probe: ask.oneRow,
  },
};
