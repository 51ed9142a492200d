import type { Call, Contender } from './contenders.ts';
import { customerOf, ORDERS, shipOf } from './data.ts';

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

export function report({ query }: Contender, n: number): Probe | undefined {
  const first = orderOf(n, ORDERS - 50);
  const sql = `with recent as (select * from orders where id between ${first} and ${first + 49})
    select via, count(*), round(avg(freight), 2), 'report-${n}-' as title from recent where country <> 'X${n}' group by via order by 1`;
  return call(query?.(sql), `report-${n}-`);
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

export function withJoin({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `with pick_${n} as (select customer_id, ship, ${['via', 'zip', 'ordered', 'freight'][n % 4]} from orders where id = ${id})
    select p.*, name, contact from pick_${n} p left join customers on id = customer_id`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function status({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `select o.id, o.ship, case when o.shipped > o.required then 'late' else 'on time' end as status
    from orders as o where o.id in (${id})`;
  return call(query?.(sql), shipOf(id));
}

/** The same eight columns, in each of their 40,320 orders. */
export function shuffledJoin({ query }: Contender, n: number): Probe | undefined {
  const left = ['ship', 'name', 'contact', 'x.zip', 'y.city', 'freight', 'x.id', 'required'];
  const columns = [];
  for (let rest = n; left.length > 0; rest = Math.floor(rest / (left.length + 1)))
    columns.push(...left.splice(rest % left.length, 1));
  const id = orderOf(n);
  const sql = `select ${columns.join(', ')} from orders x left join customers y on x.customer_id = y.id where x.id = ${id}`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function deadline({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const sql = `SELECT "ship", to_char("required", 'DD Mon YYYY') AS due, "required" - "ordered" AS days FROM "orders" WHERE "id" = '${id}';`;
  return call(query?.(sql), shipOf(id));
}

export function subqueryJoin({ query }: Contender, n: number): Probe | undefined {
  const id = orderOf(n);
  const extra = ['employee_id', 'ship_city', 'address', 'shipped', 'zip'][n % 5];
  const sql = `select buyer.name, q${n}.* from (select ship, customer_id, ${extra} from orders where id = ${id}) q${n}
    inner join customers buyer on buyer.id = q${n}.customer_id`;
  return call(query?.(sql), shipOf(id), customerOf(id));
}

export function latest({ query }: Contender, n: number): Probe | undefined {
  const last = orderOf(n, ORDERS - 850) + 850;
  const sql = `select * from orders where id <= ${last} order by id desc fetch first 850 rows only`;
  return call(query?.(sql), shipOf(last), shipOf(last - 425), shipOf(last - 849));
}
