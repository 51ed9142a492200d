import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { startNatsProcess } from './nats.ts';
import { freePort, loopback } from './server-process.ts';
import { until } from './until.ts';

/** Three NATS servers with JetStream, ready to take a stream of three copies. Stopping a node kills it. */
export async function startNatsCluster() {
  const places = [];
  for (const name of ['one', 'two', 'three'])
    places.push({ name, port: await freePort(), route: `nats://${loopback}:${await freePort()}` });
  const routes = places.map(({ route }) => route).join();
  const nodes = await Promise.all(
    places.map(async ({ name, port, route }) => {
      const clustering = ['--name', name, '--cluster_name', 'test', '--cluster', route, '--routes', routes];
      return { name, ...(await startNatsProcess(port, 'SIGKILL', clustering)) };
    }),
  );
  const urls = places.map(({ port }) => `nats://${loopback}:${port}`);

  async function managing<Result>(work: (manager: Awaited<ReturnType<typeof jetstreamManager>>) => Promise<Result>) {
    const connection = await connect({ servers: urls, reconnect: false });
    return work(await jetstreamManager(connection, { checkAPI: false, timeout: 1000 })).finally(() =>
      connection.close(),
    );
  }

  await until('the cluster takes a stream', () =>
    managing(({ streams }) => streams.add({ name: 'PROBE', num_replicas: 3 })).catch(() => undefined),
  );
  const leaderOf = (stream: string) =>
    until(`${stream} has a leader`, async () => {
      const info = await managing(({ streams }) => streams.info(stream)).catch(() => undefined);
      return nodes.find(({ name }) => name === info?.cluster?.leader);
    });
  return { url: urls.join(), leaderOf };
}
