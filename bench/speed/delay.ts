import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { onCleanup } from '../../testing/cleanup.ts';
import { loopback } from '../../testing/server-process.ts';

/** The same database, as over a network: all that it sends arrives this much later. */
export async function behindDelay(database: string, ms: number): Promise<string> {
  const url = new URL(database);
  const port = Number(url.port);
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: url.hostname, port, noDelay: true });
    server.on('data', (chunk) => setTimeout(() => client.write(chunk), ms)).on('error', () => client.destroy());
    client.on('error', () => server.destroy()).pipe(server);
  });
  await once(proxy.listen(0, loopback), 'listening');
  onCleanup(() => void proxy.close());
  url.port = String((proxy.address() as AddressInfo).port);
  return url.href;
}
