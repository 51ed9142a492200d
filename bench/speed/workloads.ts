import type { Call, Contender } from './contenders.ts';
import { CUSTOMERS, customerOf, type DatabaseName, ORDERS, shipOf, TABLES, tableOf } from './data.ts';

/** A JSON-RPC request, and texts that its reply must hold. */
export interface Probe {
  method: string;
  params?: Call;
  expect: string[];
}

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

const call = (params: Call | undefined, ...expect: string[]): Probe | undefined =>
  params && { method: 'tools/call', params, expect };

/** Visits every order before any repeats, in no useful order. */
const orderOf = (n: number, below = ORDERS): number => ((n * 7919) % below) + 1;

const oneRow: Workload['probe'] = ({ query }, n) =>
  call(query?.(`select * from orders where id = ${orderOf(n)}`), shipOf(orderOf(n)));

const JOINED = ['o.ordered', 'o.freight', 'o.via', 'o.zip', 'c.city', 'c.contact', 'o.address', 'o.country'];

function join({ query }: Contender, n: number): Probe | undefined {
  const columns = [...JOINED.filter((_, bit) => (n >> bit) & 1), `o.ship as s${n}`, 'c.name'].join(', ');
  const id = orderOf(n);
  const sql = `select ${columns} from orders o join customers c on c.id = o.customer_id where o.id = ${id}`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

function wide({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 830);
  const sql = `select * from orders where id between ${first} and ${first + 829}`;
  return call(query?.(sql), shipOf(first), shipOf(first + 415), shipOf(first + 829));
}

function latestOrders({ query }: Contender, n: number): Probe | undefined {
  const last = ORDERS - (n % CUSTOMERS);
  const sql = `SELECT id, ship, shipped, freight FROM orders WHERE customer_id = ${(last % CUSTOMERS) + 1} ORDER BY id DESC LIMIT 20`;
  return call(query?.(sql), shipOf(last), shipOf(last - 19 * CUSTOMERS));
}

function report({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 50);
  const sql = `with recent as (select * from orders where id between ${first} and ${first + 49})
    select via, count(*), round(avg(freight), 2), 'report-${n}-' as title from recent where country <> 'X${n}' group by via order by 1`;
  return call(query?.(sql), `report-${n}-`);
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
  row: { title: 'One row by key', database: 'shop', mustReach: 1.25, probe: oneRow },
  join: { title: 'A small join, never the same shape', database: 'shop', mustReach: 1, probe: join },
  wide: { title: '830 rows of 14 columns', database: 'shop', mustReach: 4, probe: wide },
  hop: {
    title: 'A gateway hop to a stdio echo',
    mustReach: 2,
    probe: ({ echo }, n) => call(echo?.(`echo-${n}-`), `echo-${n}-`),
  },
  search: { title: "A customer's latest 20 orders", database: 'shop', mustReach: 1, probe: latestOrders },
  report: { title: 'A grouped report, with text literals', database: 'shop', mustReach: 1, probe: report },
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
  'alone-http': { title: 'One row, one caller, HTTP', database: 'shop', mustReach: 1, alone: 'http', probe: oneRow },
  'alone-stdio': { title: 'One row, one caller, stdio', database: 'shop', mustReach: 1, alone: 'stdio', probe: oneRow },
};
