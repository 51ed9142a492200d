import { billingSize, paymentMethods, plans } from './billing-data.ts';
import type { QueryShape } from './query-shapes.ts';
import { countries } from './random-sql.ts';

const { accounts, invoices } = billingSize;

/** What a finance team asks of `billing`. */
export const billingReads: QueryShape[] = [
  (dice) => `select * from billing.invoices where id = ${dice.between(1, invoices)}`,
  (dice) => `select a.name, a.seats, a.auto_renew, p.seat_price, p.features
    from billing.accounts a join billing.plans p on p.code = a.plan where a.id = ${dice.between(1, accounts)}`,
  (dice) => `select number, issued_on, net + tax as gross, status from billing.invoices
    where account_id = ${dice.between(1, accounts)} order by issued_on desc, id limit 6`,
  (dice) => `select i.number, p.id as payment, p.amount, p.received_at
    from billing.invoices i left join billing.payments p on p.invoice_id = i.id
    where i.id = ${dice.between(1, invoices)} order by p.id`,
  (dice) => `select number, account_id, due_on, net from billing.invoices
    where status = 'overdue' and due_on >= '${dice.day()}' order by due_on, id limit 10`,
  (dice) => `select date_trunc('month', issued_on)::date as month, sum(net) as net, sum(tax) as tax
    from billing.invoices where issued_on >= '${dice.day()}' group by month order by month`,
  (dice) => `select details ->> 'method' as method, count(*) as payments, sum(amount) as received
    from billing.payments where received_at >= '${dice.day()}' group by method order by method`,
  (dice) => `select id, name, seats, opened_at from billing.accounts
    where plan = '${dice.oneOf(plans)}' and seats >= ${dice.between(2, 90)} order by seats, id limit 10`,
  (dice) => `select a.plan, round(avg(i.net), 2) as average
    from billing.invoices i join billing.accounts a on a.id = i.account_id
    where a.country = '${dice.oneOf(countries)}' and i.issued_on >= '${dice.day()}' group by a.plan order by a.plan`,
  (dice) => `select id, amount, details from billing.payments
    where details @> '{"method": "${dice.oneOf(paymentMethods)}"}' and amount > ${dice.between(10, 500) * 10}
    order by received_at desc, id limit 5`,
  (dice) => `with owed as (select account_id, sum(net + tax) as amount from billing.invoices
    where status = 'overdue' and issued_on >= '${dice.day()}' group by account_id)
    select a.id, a.name, owed.amount from owed join billing.accounts a on a.id = owed.account_id
    order by owed.amount desc, a.id limit 5`,
  (dice) => `select id, issued_on, sum(net) over (order by id) as year_to_date from billing.invoices
    where account_id = ${dice.between(1, accounts)} order by id`,
];

export const billingPaging: QueryShape[] = [
  (dice) => `select id, number, net from billing.invoices order by id LIMIT 10 OFFSET ${dice.between(1, 290) * 10}`,
  (dice) => `select id, name, plan from billing.accounts order by name, id LIMIT 5 OFFSET ${dice.between(1, 45) * 5}`,
  (dice) => `select id, amount from billing.payments where received_at >= '${dice.day()}'
    order by received_at, id LIMIT 20 OFFSET ${dice.between(1, 5) * 20}`,
];
