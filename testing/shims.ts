import { expect, vi } from 'vitest';
import { connectClient, workspace } from './cutover.ts';
import { OLD_TOKEN, SERVER_POSTGRES } from './legacy.ts';

export { OLD_TOKEN };

/** The real `server-postgres`, as a legacy entry. */
export function serverPostgresEntry(databaseUrl: string, TZ = 'UTC') {
  return { preset: 'server-postgres', command: process.execPath, args: [SERVER_POSTGRES, databaseUrl], env: { TZ } };
}

/** Waits until shadowing has logged this many verdicts. */
export function verdictsOf({ events }: ReturnType<typeof workspace>) {
  return (count: number) =>
    vi.waitFor(async () => {
      const verdicts = await events('verdict');
      expect(verdicts).toHaveLength(count);
      return verdicts;
    }, 20_000);
}

/** Serves the shim `old` in front of the product `shop`, with a client that holds the old token. */
export async function serveShim(entry: object, shop: object) {
  const space = workspace({ products: { shop }, legacy: { old: { ...entry, token: OLD_TOKEN, product: 'shop' } } });
  const url = `${(await space.serve()).url}/legacy/old/mcp`;
  const route = (...words: string[]) => space.succeed('route', 'old', ...words, '--force', '--reason', 'a test');
  return { ...space, url, route, verdicts: verdictsOf(space), client: await connectClient(url, OLD_TOKEN) };
}
