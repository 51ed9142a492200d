import type { Call, Contender } from './contenders.ts';
import { CUSTOMERS, customerOf, ORDERS, shipOf } from './data.ts';

/** A JSON-RPC request, and texts that its reply must hold. */
export interface Probe {
  method: string;
  params?: Call;
  expect: string[];
}

export const call = (params: Call | undefined, ...expect: string[]): Probe | undefined =>
  params && { method: 'tools/call', params, expect };

/** Visits every order before any repeats, in no useful order. */
export const orderOf = (n: number, below = ORDERS): number => ((n * 7919) % below) + 1;

export function oneRow({ query }: Contender, n: number): Probe | undefined {
  return call(query?.(`select * from orders where id = ${orderOf(n)}`), shipOf(orderOf(n)));
}

const JOINED = ['o.ordered', 'o.freight', 'o.via', 'o.zip', 'c.city', 'c.contact', 'o.address', 'o.country'];

export function join({ query }: Contender, n: number): Probe | undefined {
  const columns = [...JOINED.filter((_, bit) => (n >> bit) & 1), `o.ship as s${n}`, 'c.name'].join(', ');
  const id = orderOf(n);
  const sql = `select ${columns} from orders o join customers c on c.id = o.customer_id where o.id = ${id}`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function wide({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 830);
  const sql = `select * from orders where id between ${first} and ${first + 829}`;
  return call(query?.(sql), shipOf(first), shipOf(first + 415), shipOf(first + 829));
}

export function latestOrders({ query }: Contender, n: number): Probe | undefined {
  const last = ORDERS - (n % CUSTOMERS);
  const sql = `SELECT id, ship, shipped, freight FROM orders WHERE customer_id = ${(last % CUSTOMERS) + 1} ORDER BY id DESC LIMIT 20`;
  return call(query?.(sql), shipOf(last), shipOf(last - 19 * CUSTOMERS));
}

export function report({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 50);
  const sql = `with recent as (select * from orders where id between ${first} and ${first + 49})
    select via, count(*), round(avg(freight), 2), 'report-${n}-' as title from recent where country <> 'X${n}' group by via order by 1`;
  return call(query?.(sql), `report-${n}-`);
}

export function customer({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `SELECT name, upper(city) AS city, contact FROM public.customers WHERE id = ${(id % CUSTOMERS) + 1} AND contact <> 'nobody ${n}'`;
  return call(query?.(sql), customerOf(id));
}

/** The choices for each part of a statement. Together they give 18,000 syntax trees. */
const PARTS = [
  ['o.zip', 'lower(o.country)', 'o.freight * 2', "coalesce(o.region, '-')", 'o.shipped::date'],
  ['c.city', 'length(c.contact)', "c.city || '!'", 'c.id + o.via', 'null'],
  ['o.required - o.ordered', 'o.address', 'round(o.freight)', 'true', "case when o.via = 1 then 'air' end"],
  ['join', 'left join', 'right join'],
  ['c.id = o.customer_id', 'o.customer_id = c.id', 'c.id = o.customer_id and c.id > 0', 'c.id in (o.customer_id)'],
  ['', 'and o.region is null', 'and o.via between 0 and 2', 'and not o.freight < 0'],
  ['', 'limit 1', 'order by 1'],
];

export function variedJoin({ query }: Contender, n: number): Probe | undefined {
  let rest = n;
  const [one, two, three, kind, on, and, ending] = PARTS.map((choices) => {
    const choice = choices[rest % choices.length];
    rest = Math.floor(rest / choices.length);
    return choice;
  });
  const id = orderOf(n);
  const sql = `select o.ship, c.name, ${one} as a, ${two} as b, ${three} as c from orders o ${kind} customers c on ${on} where o.id = ${id} ${and} ${ending}`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function wideJoin({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 700);
  const sql = `select o.*, c.name, c.city from orders o join customers c on c.id = o.customer_id where o.id >= ${first} and o.id < ${first + 700}`;
  return call(query?.(sql), shipOf(first), customerOf(first + 350), shipOf(first + 699));
}

export function label({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `select ship, concat_ws(', ', address, zip, ship_city) as label, required > ordered as in_time
    from orders where id = ${id} and freight >= 0 limit 1`;
  return call(query?.(sql), shipOf(id));
}

export function nestedJoin({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `select t${n}.ship, customers.name, ${JOINED[n % JOINED.length]?.replace('o.', `t${n}.`).replace('c.', '')}
    from (select * from orders where id = ${id}) t${n} inner join customers on customers.id = customer_id`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function page({ query }: Contender, n: number): Probe | undefined {
  const after = orderOf(n, ORDERS - 900);
  const sql = `select id, ship, address || ', ' || ship_city as place, zip, country, region, ordered, required, shipped,
    freight, via = 1 as by_air, customer_id::bigint, employee_id from orders where id > ${after} order by id limit 900`;
  return call(query?.(sql), shipOf(after + 1), shipOf(after + 450), shipOf(after + 900));
}

export function neighbour({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n, ORDERS - 1);
  const sql = `select a${n}.ship, later.ship as next_ship, later.${['zip', 'via', 'freight'][n % 3]}
    from orders a${n}, orders later where a${n}.id = ${id} and later.id = a${n}.id + 1`;
  return call(query?.(sql), shipOf(id), shipOf(id + 1));
}

export function ledger({ query }: Contender, n: number): Probe | undefined {
  const last = orderOf(n, ORDERS - 800) + 799;
  const sql = `select id, customer_id, employee_id, ship, upper(ship_city) as city, address, zip, country, ordered, shipped,
    required - ordered as days, freight, freight::float8 / 4 as tax, region is null as unzoned
    from orders where id <= ${last} order by id desc limit 800`;
  return call(query?.(sql), shipOf(last), shipOf(last - 400), shipOf(last - 799));
}

export function parcel({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `SELECT "ship", "ship_city", "freight"::text, date_part('year', "ordered") AS "year" FROM "public"."orders" WHERE "id" = '${id}';`;
  return call(query?.(sql), shipOf(id));
}

export function withJoin({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `with pick_${n} as (select customer_id, ship, ${['via', 'zip', 'ordered', 'freight'][n % 4]} from orders where id = ${id})
    select p.*, name, contact from pick_${n} p left join customers on id = customer_id`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

/** Nine customers have a hundred orders each, spread over the whole table. */
export function history({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, CUSTOMERS - 9);
  const sql = `select * from orders where customer_id > ${first} and customer_id <= ${first + 9} and zip <> 'none ${n}'`;
  return call(query?.(sql), shipOf(first), shipOf(first + ORDERS / 2), shipOf(first + 8 + ORDERS - CUSTOMERS));
}

export function status({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `select o.id, o.ship, case when o.shipped > o.required then 'late' else 'on time' end as status
    from orders as o where o.id in (${id})`;
  return call(query?.(sql), shipOf(id));
}

export function invoice({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const amount = ['freight', 'freight + 5', 'round(freight * 1.2, 2)', 'greatest(freight, 10)', '-freight'][n % 5];
  const sql = `SELECT buyer.name AS billed_to, ship, ${amount} AS amount_${n}
    FROM customers AS buyer INNER JOIN orders ON orders.customer_id = buyer.id WHERE orders.id = ${id} LIMIT 5`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function manifest({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 860);
  const sql = `select ship, address, ship_city, region, zip, country, via, freight, ordered, required, shipped::date, id,
    customer_id, employee_id from orders where id >= ${first} and id < ${first} + 860 order by id`;
  return call(query?.(sql), shipOf(first), shipOf(first + 430), shipOf(first + 859));
}
