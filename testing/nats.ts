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

/** Starts `nats-server` with JetStream and a store of its own. */
export function startNatsProcess(
  port: number,
  stopSignal: 'SIGINT' | 'SIGKILL',
  flags: string[] = [],
): Promise<Stoppable> {
  return startServerProcess({
    command: [
      natsBinary(),
      '--jetstream',
      '--store_dir',
      tempDir(),
      '--addr',
      loopback,
      '--port',
      String(port),
      ...flags,
    ],
    ready: /Server is ready/,
    stopSignal,
  });
}

/** A private NATS server with JetStream. Stopping and starting it keeps its port and its store. */
export async function startNats(): Promise<TestNats> {
  const port = await freePort();
  if (dockerAnswers()) return startNatsContainer(port);
  return { ...(await startNatsProcess(port, 'SIGINT')), url: `nats://${loopback}:${port}` };
}
