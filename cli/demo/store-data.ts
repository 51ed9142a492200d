import { between, companyName, countries, momentIn, oneOf } from './random-sql.ts';

export const storeSize = { customers: 300, products: 200, orders: 1500 };
export const categories = ['furniture', 'kitchen', 'lighting', 'outdoor', 'storage', 'textiles'];
export const channels = ['web', 'app', 'phone', 'marketplace'];

interface Store {
  /** From -1 to 1. */
  seed: number;
  prefix: string;
  priceFactor: number;
}

/** A wholesaler's tables in the schema `app`. Every customer has orders, and every order has lines. */
export function storeData({ seed, prefix, priceFactor }: Store): string {
  const { customers, products, orders } = storeSize;
  return `
create schema app;

create table app.customers (
  id int primary key,
  name text not null,
  country text not null,
  tax_exempt boolean not null,
  created_at timestamptz not null
);
create table app.products (
  id int primary key,
  sku text not null unique,
  name text not null,
  category text not null,
  price numeric(10, 2) not null check (price > 0),
  in_stock int not null,
  attributes jsonb not null
);
create table app.orders (
  id bigint primary key,
  reference text not null unique,
  customer_id int not null references app.customers,
  status text not null,
  placed_at timestamptz not null,
  total numeric(12, 2) not null default 0,
  details jsonb not null
);
create table app.order_lines (
  order_id bigint references app.orders,
  line int,
  product_id int not null references app.products,
  quantity int not null check (quantity > 0),
  unit_price numeric(10, 2) not null,
  primary key (order_id, line)
);
create index on app.orders (customer_id);
create index on app.orders (placed_at);
create index on app.order_lines (product_id);

select setseed(${seed});

insert into app.customers
select n, ${companyName}, ${oneOf(countries)}, random() < 0.1, ${momentIn(2025, customers)}
from generate_series(1, ${customers}) n;

insert into app.products
select n, '${prefix}-' || 1000 + n,
  ${oneOf(['Classic', 'Compact', 'Coastal', 'Nordic', 'Studio', 'Urban'])} || ' ' || category || ' no. ' || n,
  category, round(${between(8, 400)} * ${priceFactor}) - 0.01, ${between(0, 250)},
  jsonb_build_object('colour', ${oneOf(['black', 'green', 'sand', 'white'])}, 'grams', ${between(2, 180)} * 50)
from (select n, ${oneOf(categories)} as category from generate_series(1, ${products}) n) drawn;

insert into app.orders (id, reference, customer_id, status, placed_at, details)
select n, '${prefix}-26-' || lpad(n::text, 5, '0'),
  case when n <= ${customers} then n else ${between(1, customers)} end,
  ${oneOf(['delivered', 'delivered', 'delivered', 'delivered', 'shipped', 'paid', 'returned', 'cancelled'])},
  ${momentIn(2026, orders)},
  jsonb_build_object('channel', ${oneOf(channels)}, 'express', random() < 0.2)
from generate_series(1, ${orders}) n;

insert into app.order_lines
select drawn.*, products.price
from (
  select n, line, ${between(1, products)} as product_id, ${between(1, 12)}
  from generate_series(1, ${orders}) n, generate_series(1, 4) line
  where line <= 1 + n * 7 % 11 % 4
) drawn
join app.products on products.id = product_id;

update app.orders set total = (select sum(quantity * unit_price) from app.order_lines where order_id = id);
`;
}
