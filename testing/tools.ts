import { readFileSync } from 'node:fs';
import { product, workspace } from './cutover.ts';
import type { TestDatabase } from './postgres.ts';

/** Every tool is tested as both. */
export const roles = ['superuser', 'least-privileged'] as const;
export type Role = (typeof roles)[number];

let readers = 0;

/** Makes the role that the manual gives, for these schemas as they are now, and returns its URL. */
export async function leastPrivileged(database: TestDatabase, schemas = ['app']): Promise<string> {
  const manual = readFileSync(new URL('../docs/security.md', import.meta.url), 'utf8');
  const name = `${database.name}_reader_${++readers}`;
  const [create, ...grants] = manual
    .match(/```sql\n(create role.*?)\n```/s)![1]!
    .replaceAll('shop_reader', name)
    .replace('database shop', `database ${database.name}`)
    .split('\n');
  const forEach = schemas.flatMap((schema) => grants.map((grant) => grant.replace('schema app', `schema "${schema}"`)));
  await database.query([create, ...forEach].join('\n'));
  return Object.assign(new URL(database.url), { username: name, password: 'choose%20one' }).href;
}

/**
 * Serves a database as the product `shop`, to a token with the admin scope. `settings` go into the product's entry.
 * `call` gives any answer. `ok` gives the JSON of a success, and `rows` a listing's rows as objects; both throw on a failure.
 */
export async function toolsOn(database: TestDatabase, role: Role = 'superuser', settings: any = {}, others = {}) {
  const { schemas = ['app'] } = settings;
  const url = role === 'superuser' ? database.url : await leastPrivileged(database, schemas);
  const cutover = workspace({ products: { shop: product(url, schemas, settings), ...others } });
  const server = await cutover.serve();
  const client = await server.connect('--grant', '*/*', '--scope', 'admin');

  const call = (tool: string, args: object = {}) => client.call(tool, { product: 'shop', ...args });
  async function ok(tool: string, args?: object) {
    const answer = await call(tool, args);
    if (answer.isError) throw new Error(`${tool} failed: ${answer.text}`);
    return answer.json;
  }
  async function rows(tool: string, args?: object): Promise<any[]> {
    const { columns, rows } = await ok(tool, args);
    return rows.map((row: unknown[]) => Object.fromEntries(row.map((cell, index) => [columns[index].name, cell])));
  }
  return { cutover, server, client, url, call, ok, rows };
}
