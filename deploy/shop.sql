-- An example product, and a role that can only read it.
\getenv password READER_PASSWORD
create role reader login password :'password';

create schema app;
create table app.orders (id integer primary key, customer text not null, total numeric(10, 2) not null);
insert into app.orders values (1, 'Ada', 42.50), (2, 'Grace', 17.00);

grant usage on schema app to reader;
grant select on all tables in schema app to reader;
