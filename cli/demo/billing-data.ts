import { between, companyName, countries, momentIn, oneOf } from './random-sql.ts';

const accounts = 250;
export const billingSize = { accounts, invoices: accounts * 12 };
export const plans = ['starter', 'team', 'business', 'enterprise'];
export const paymentMethods = ['card', 'direct_debit', 'transfer'];

/** A subscription business in the schema `billing`. Every account has an invoice for each month of 2026. */
export const billingData = `
create schema billing;

create table billing.plans (
  code text primary key,
  seat_price numeric(8, 2) not null,
  features jsonb not null
);
create table billing.accounts (
  id int primary key,
  name text not null,
  country text not null,
  plan text not null references billing.plans,
  seats int not null check (seats > 0),
  auto_renew boolean not null,
  opened_at timestamptz not null
);
create table billing.invoices (
  id bigint primary key,
  number text not null unique,
  account_id int not null references billing.accounts,
  issued_on date not null,
  due_on date not null,
  net numeric(12, 2) not null,
  tax numeric(12, 2) not null,
  status text not null
);
create table billing.payments (
  id uuid primary key,
  invoice_id bigint not null references billing.invoices,
  amount numeric(12, 2) not null,
  received_at timestamptz not null,
  details jsonb not null
);
create index on billing.invoices (account_id, issued_on);
create index on billing.invoices (due_on) where status = 'overdue';
create index on billing.payments (invoice_id);

select setseed(0.29);

insert into billing.plans
select code, tier * tier * 4 + 4.90, jsonb_build_object('projects', tier * tier * 5, 'sso', tier > 2)
from unnest(array['${plans.join("', '")}']) with ordinality as plan (code, tier);

insert into billing.accounts
select n, ${companyName}, ${oneOf(countries)}, ${oneOf(plans)}, ${between(2, 120)}, random() < 0.85,
  ${momentIn(2025, accounts)}
from generate_series(1, ${accounts}) n;

insert into billing.invoices
select id, 'INV-26-' || lpad(id::text, 5, '0'), account_id, issued_on, issued_on + 30, net, net * 0.2,
  case when random() < 0.9 then 'paid' else ${oneOf(['overdue', 'overdue', 'void'])} end
from (
  select (month - 1) * ${accounts} + a.id as id, a.id as account_id, a.seats * p.seat_price as net,
    make_date(2026, month, 1 + a.id % 28) as issued_on
  from billing.accounts a join billing.plans p on p.code = a.plan, generate_series(1, 12) month
  order by 1
) due;

insert into billing.payments
select md5(number)::uuid, id, net + tax, issued_on + random() * interval '30 days',
  jsonb_build_object('method', ${oneOf(paymentMethods)}, 'attempts', ${between(1, 3)})
from billing.invoices
where status = 'paid';
`;
