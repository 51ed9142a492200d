import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { onCleanup } from './cleanup.ts';
import { settingArguments, superuserUrl } from './cluster.ts';
import type { TestNats } from './nats.ts';

/** Asks the client, so that a run without an engine does not pay for loading testcontainers. */
export function dockerAnswers(): boolean {
  return spawnSync('docker', ['version'], { stdio: 'ignore', timeout: 10_000 }).status === 0;
}

export async function startPostgresContainer(): Promise<{ url: string }> {
  const { GenericContainer, Wait } = await import('testcontainers');
  const password = randomUUID();
  const container = await new GenericContainer('postgres:17')
    .withEnvironment({ POSTGRES_PASSWORD: password, POSTGRES_INITDB_ARGS: '--encoding=UTF8 --no-locale' })
    .withCommand(['postgres', ...settingArguments()])
    .withExposedPorts(5432)
    // The image first runs a server of its own to initialise the cluster.
    .withWaitStrategy(Wait.forLogMessage('ready to accept connections', 2))
    .start();
  onCleanup(() => container.stop());
  return { url: superuserUrl(container.getHost(), container.getMappedPort(5432), password) };
}

/** The host port is fixed, because Docker would choose another at each start. */
export async function startNatsContainer(port: number): Promise<TestNats> {
  const { GenericContainer, Wait, getContainerRuntimeClient } = await import('testcontainers');
  const container = await new GenericContainer('nats:2.10-alpine')
    .withCommand(['--jetstream', '--store_dir', '/data'])
    .withExposedPorts({ container: 4222, host: port })
    .withWaitStrategy(Wait.forListeningPorts())
    .start();
  onCleanup(() => container.stop());

  // The wrapper's own `stop` works only once, so an outage goes through the engine.
  const engine = (await getContainerRuntimeClient()).container;
  return {
    url: `nats://${container.getHost()}:${port}`,
    stop: () => engine.stop(engine.getById(container.getId()), { timeout: 10_000 }),
    start: () => container.restart(),
  };
}
