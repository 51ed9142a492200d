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
const TRACE = `TypeError: "total" is undefined\n${'\tat price (/srv/shop/cart.js:41:17)\n'.repeat(10)}`;

function onShop(title: string, mustReach: number, probe: Workload['probe']): Workload {
  return { title, database: 'shop', mustReach, probe };
}

function hop(title: string, text: string): Workload {
  return { title, mustReach: 2, probe: ({ echo }, n) => call(echo?.(`${text}echo-${n}-`), `echo-${n}-`) };
}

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
  row: onShop('One row by key', 1.25, ask.oneRow),
  join: onShop('A small join, never the same shape', 1, ask.join),
  wide: onShop('830 rows of 14 columns', 4, ask.wide),
  hop: hop('A gateway hop to a stdio echo', ''),
  deadline: onShop("An order's deadline by key", 1.25, ask.deadline),
  'subquery-join': onShop('A join to a subquery, under a new name', 1, ask.subqueryJoin),
  latest: onShop('The 850 orders up to a key', 4, ask.latest),
  'trace-hop': hop('A gateway hop with a stack trace in its text', TRACE),
  status: onShop("An order's status by key", 1.25, ask.status),
  'varied-join': onShop('A join whose every clause varies', 1, ask.variedJoin),
  'with-join': onShop('A join to a WITH query, under a new name', 1, ask.withJoin),
  'shuffled-join': onShop('A join with its columns in a new order', 1, ask.shuffledJoin),
  'wide-join': onShop('700 joined rows of 16 columns', 4, ask.wideJoin),
  'json-hop': hop('A gateway hop with JSON in its text', SETTINGS),
  report: onShop('A grouped report, with text literals', 1, ask.report),
  view: onShop('One row of a view', 1, ({ query }, n) =>
    call(query?.(`select * from shipments where id = ${orderOf(n)}`), shipOf(orderOf(n))),
  ),
  tools: onShop('`tools/list`', 1, ({ query }) => query && { method: 'tools/list', expect: [query('').name] }),
  ...catalogue('few'),
  ...catalogue('many'),
  'alone-http': { ...onShop('One row, one caller, HTTP', 1, ask.oneRow), alone: 'http' },
  'alone-stdio': { ...onShop('One row, one caller, stdio', 1, ask.oneRow), alone: 'stdio' },
};
