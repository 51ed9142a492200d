import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import pg from 'pg';
import { onCleanup } from './cleanup.ts';
import { sharedServers } from './shared-servers.ts';

export { type Cluster, startPostgres } from './cluster.ts';
export { startPgBouncer } from './pgbouncer.ts';

export interface TestDatabase {
  name: string;
  /** Connects as the superuser. */
  url: string;
  /** The rows of the last statement. Each call has a connection of its own, so use `connect` to keep state. */
  query<Row extends pg.QueryResultRow = pg.QueryResultRow>(sql: string, params?: unknown[]): Promise<Row[]>;
  /** A connected client, ended at clean-up. */
  connect(): Promise<pg.Client>;
}

/** A fresh database on the shared server, dropped at clean-up. */
export async function createDatabase(setupSql?: string): Promise<TestDatabase> {
  const { postgresUrl } = sharedServers();
  const name = `test_${randomBytes(6).toString('hex')}`;
  await queryOnce(postgresUrl, `create database ${name}`);
  onCleanup(() => queryOnce(postgresUrl, `drop database if exists ${name} with (force)`));

  const url = new URL(name, postgresUrl).href;
  if (setupSql) await queryOnce(url, setupSql);
  return {
    name,
    url,
    query: (sql, params) => queryOnce(url, sql, params),
    async connect() {
      const client = await connectTo(url);
      onCleanup(() => client.end());
      return client;
    },
  };
}

/** A fresh database that holds `cases/fixture.sql`. */
export function fixtureDatabase(): Promise<TestDatabase> {
  return createDatabase(readFileSync(new URL('cases/fixture.sql', import.meta.url), 'utf8'));
}

/** Whether `create extension hypopg` works on the shared server. */
export function hasHypopg(): boolean {
  return sharedServers().hypopg;
}

/** Runs SQL at any URL on a connection of its own, and returns the rows of the last statement. */
export async function queryOnce<Row extends pg.QueryResultRow = pg.QueryResultRow>(
  url: string,
  sql: string,
  params?: unknown[],
): Promise<Row[]> {
  const client = await connectTo(url);
  try {
    // `pg` answers several statements with an array of results.
    return [await client.query<Row>(sql, params)].flat().at(-1)?.rows ?? [];
  } finally {
    await client.end();
  }
}

async function connectTo(url: string): Promise<pg.Client> {
  const client = new pg.Client(url);
  // Tests kill backends on purpose, and an `error` event without a listener would end the worker.
  client.on('error', () => {});
  await client.connect();
  return client;
}
