create schema app; create schema archive; create schema neighbour;
create extension citext schema neighbour;
create table neighbour.accounts (id int primary key, neighbour_secret text);

create type app.mood as enum ('sad', 'it''s ok');
create domain app.price as numeric(10, 2) default 0 not null check (value >= 0);
create type app.pair as (a int, b text collate "C");
create type app.span as range (subtype = float8, subtype_diff = float8mi);
create sequence app.tickets as int increment -2;
create function app.clean(t text) returns text language sql immutable as $$ select regexp_replace(t, '\s+\\', E'\n') $$;
create function app.clean(n int) returns int language sql immutable as 'select n';
create function app.touch() returns trigger language plpgsql security definer as 'begin return new; end';
create aggregate app.total(int) (sfunc = int4pl, stype = int, initcond = '0');

create table app.orders (
  region text, number int, account int references neighbour.accounts, mood app.mood default 'sad', primary key (number, region));
create table app."Order Items" (
  id serial primary key, o_region text not null, o_number int not null, price app.price, tags text[], "50%_off" text collate "C",
  code bigint generated always as identity (start 7), twice int generated always as (o_number * 2) stored, parent bigint,
  constraint of_order foreign key (o_number, o_region) references app.orders (number, region) on delete cascade
) with (fillfactor = 80);
create unique index by_code on app."Order Items" (code);
alter table app."Order Items" add foreign key (parent) references app."Order Items" (code);
alter table app."Order Items" add constraint positive check (o_number > 0) not valid;
create trigger touched before update on app."Order Items" for each row execute function app.touch();
alter table app."Order Items" disable trigger touched, enable row level security;
create policy northern on app."Order Items" for select using (o_region = 'north');
comment on table app."Order Items" is 'What''s in a basket';
comment on column app."Order Items".price is 'Net';
create table app.rush_orders (fee int) inherits (app.orders);
alter table app.rush_orders alter mood set default 'it''s ok', alter account set not null;
create view app.open_orders with (security_barrier) as select number from app.orders;
create materialized view app.totals as select count(*) from app.orders with no data;
create index on app.totals (count);

create table app.events (day int primary key, note text) partition by range (day);
create table app.events_a partition of app.events for values from (0) to (77001);
create table app.events_b partition of app.events for values from (77001) to (99000) partition by hash (day);
create table app.events_b0 partition of app.events_b for values with (modulus 1, remainder 0);
create table app.remarks (day int references app.events);
insert into app.events select generate_series(76991, 77020);
analyze app.events_a, app.events_b0;

create table app.vault (id serial primary key);
create table app.people (id serial primary key, badge serial, vault int references app.vault);
select setval('app.vault_id_seq', 424242), setval('app.people_badge_seq', 515151), setval('app.people_id_seq', 1073741824);

create table archive.old (code int);
create index by_code on archive.old (code);
create table neighbour.watchers (person int references app.people);
