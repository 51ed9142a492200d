import { join } from 'node:path';
import { tempDir } from './cleanup.ts';
import { dockerAnswers, startNatsContainer } from './containers.ts';
import { findProgram } from './programs.ts';
import { freePort, loopback, type Stoppable, startServerProcess } from './server-process.ts';

export interface TestNats extends Stoppable {
  url: string;
}

/** The path of a `nats-server` executable. */
export function natsBinary(): string {
  return join(findProgram('nats-server').bin, 'nats-server');
}

/** A private NATS server with JetStream. Stopping and starting it keeps its port and its store. */
export async function startNats(): Promise<TestNats> {
  const port = await freePort();
  if (dockerAnswers()) return startNatsContainer(port);

  const server = await startServerProcess({
    command: [natsBinary(), '--jetstream', '--store_dir', tempDir(), '--addr', loopback, '--port', String(port)],
    ready: /Server is ready/,
    stopSignal: 'SIGINT',
  });
  return { ...server, url: `nats://${loopback}:${port}` };
}
