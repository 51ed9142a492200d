import type { QueryShape } from './query-shapes.ts';
import { countries } from './random-sql.ts';
import { categories, channels, storeSize } from './store-data.ts';

const { customers, products, orders } = storeSize;

/** What support staff and analysts ask of `shop` and `outlet`. */
export const storeReads: QueryShape[] = [
  (dice) => `select * from app.orders where id = ${dice.between(1, orders)}`,
  (dice) => `select * from app.customers where id = ${dice.between(1, customers)}`,
  (dice) => `select sku, name, price, attributes from app.products where id = ${dice.between(1, products)}`,
  (dice) => `select reference, status, total, placed_at from app.orders
    where customer_id = ${dice.between(1, customers)} order by placed_at desc, id limit 10`,
  (dice) => `select l.line, p.sku, l.quantity, l.quantity * l.unit_price as amount
    from app.order_lines l join app.products p on p.id = l.product_id
    where l.order_id = ${dice.between(1, orders)} order by l.line`,
  (dice) => `select status, count(*) as orders, sum(total) as revenue from app.orders
    where placed_at >= '${dice.day()}' group by status order by status`,
  (dice) => `select placed_at::date as day, count(*) as orders, round(avg(total), 2) as average from app.orders
    where placed_at >= '${dice.day()}' group by day order by day limit 7`,
  (dice) => `select c.id, c.name, sum(o.total) as spent from app.customers c join app.orders o on o.customer_id = c.id
    where c.country = '${dice.oneOf(countries)}' and o.placed_at >= '${dice.day()}'
    group by c.id order by spent desc, c.id limit 5`,
  (dice) => `select sku, name, in_stock from app.products
    where category = '${dice.oneOf(categories)}' and in_stock < ${dice.between(100, 200)}
    order by in_stock, id limit 10`,
  (dice) => `select reference, total, details from app.orders
    where details ->> 'channel' = '${dice.oneOf(channels)}' and total > ${dice.between(10, 200) * 10}
    order by placed_at desc, id limit 10`,
  (dice) => `select p.category, sum(l.quantity) as units from app.order_lines l
    join app.products p on p.id = l.product_id join app.orders o on o.id = l.order_id
    where o.placed_at >= '${dice.day()}' group by p.category order by p.category`,
  (dice) => `select id, total, sum(total) over (order by id) as running_total from app.orders
    where customer_id = ${dice.between(1, customers)} order by id`,
];

export const storePaging: QueryShape[] = [
  (dice) => `select id, reference, total from app.orders order by id LIMIT 10 OFFSET ${dice.between(1, 140) * 10}`,
  (dice) => `select id, name, country from app.customers order by name, id LIMIT 5 OFFSET ${dice.between(1, 55) * 5}`,
  (dice) => `select reference, placed_at from app.orders where placed_at >= '${dice.day()}'
    order by placed_at, id LIMIT 20 OFFSET ${dice.between(1, 5) * 20}`,
];
