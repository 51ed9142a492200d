import { queryOnce, startPostgres } from '../../testing/postgres.ts';

export const ORDERS = 100_000;
const CUSTOMERS = 1000;

/** Values that name their row, so that a reply can be told from any other in any server's format. */
export const shipOf = (order: number): string => `ship-${order}-name`;
export const customerOf = (order: number): string => `customer-${(order % CUSTOMERS) + 1}-name`;
export const tableOf = (n: number): string => `table_${String(n).padStart(5, '0')}`;

const SHOP = `
  create table customers as
    select n as id, 'customer-' || n || '-name' as name, 'City ' || n % 50 as city, 'Contact ' || n as contact
    from generate_series(1, ${CUSTOMERS}) n;
  create table orders as
    select n as id, n % ${CUSTOMERS} + 1 as customer_id, n % 9 as employee_id, date '2026-01-01' + n % 300 as ordered,
           date '2026-02-01' + n % 300 as required, timestamp '2026-01-01' + n * interval '1 min' as shipped, n % 3 as via,
           (n * 1.37)::numeric(10, 2) as freight, 'ship-' || n || '-name' as ship, n || ' Some Street' as address,
           'City ' || n % 70 as ship_city, null::text as region, (10000 + n)::text as zip, 'Country' as country
    from generate_series(1, ${ORDERS}) n;
  alter table customers add primary key (id);
  alter table orders add primary key (id);
  create index on orders (customer_id);
  create view shipments as select id, ship, shipped from orders;
  analyze`;

export type DatabaseName = 'shop' | 'few' | 'many';
export const TABLES = { few: 10, many: 10_000 };

/** Gives the URL of each database, which is filled when it is first asked for. */
export async function startDatabases(): Promise<(name: DatabaseName) => Promise<string>> {
  // As a server comes, with no extension. Autovacuum would run in somebody's turn.
  const server = await startPostgres({ settings: { shared_preload_libraries: '', autovacuum: 'off' } });
  const filled = new Set<DatabaseName>();
  return async (name) => {
    const url = new URL(name, server.url).href;
    if (filled.has(name)) return url;
    filled.add(name);
    await queryOnce(server.url, `create database ${name}`);
    if (name === 'shop') await queryOnce(url, SHOP);
    else await createTables(url, TABLES[name]);
    await queryOnce(url, 'vacuum analyze');
    return url;
  };
}

async function createTables(url: string, count: number): Promise<void> {
  const create = (n: number): string =>
    `create table ${tableOf(n)} (id int primary key, ${tableOf(n)}_name text not null, at date, price numeric)`;
  for (let first = 0; first < count; first += 500) {
    const batch = Array.from({ length: Math.min(500, count - first) }, (_, index) => create(first + index));
    await queryOnce(url, batch.join(';'));
  }
}
