/** What the global set-up tells the workers, which inherit its environment. */
export interface SharedServers {
  postgresUrl: string;
  hypopg: boolean;
}

export function announceSharedServers(servers: SharedServers): void {
  process.env.CUTOVER_TEST_SERVERS = JSON.stringify(servers);
}

export function sharedServers(): SharedServers {
  const announced = process.env.CUTOVER_TEST_SERVERS;
  if (!announced) throw new Error('There is no shared Postgres outside a vitest run: use startPostgres().');
  return JSON.parse(announced);
}
