import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import which from 'which';
import { CutoverError } from '../../core/errors.ts';
import { hideByLook } from '../../core/secrets.ts';
import { type NatsConfig, natsSchema } from '../../streams/nats-config.ts';
import { NatsLink, unreachable } from '../../streams/nats-link.ts';
import { bucketOf } from '../../streams/state-bucket.ts';
import type { Invocation } from '../invocation.ts';

/** Apart from those of a real deployment, whose NATS the demo may be pointed at. */
const NAMES = { stream: 'CUTOVER_DEMO', subjectPrefix: 'cutover-demo.' };

export interface DemoLog {
  nats?: NatsConfig;
  /** Says which log this is. */
  description: string;
}

/** NATS at `NATS_URL`, or a `nats-server` from PATH, or else the embedded log. */
export async function chooseLog(invocation: Invocation, dir: string): Promise<DemoLog> {
  const { NATS_URL, PATH = '' } = invocation.environment;
  const program = NATS_URL ? null : await which('nats-server', { path: PATH, nothrow: true });
  const url = program ? await startNats(program, dir, invocation) : NATS_URL;
  if (!url) return { description: 'embedded (NATS_URL is not set, and nats-server is not on PATH)' };

  const parsed = natsSchema.safeParse({ url, ...NAMES });
  if (!parsed.success)
    throw new CutoverError('invalid_arguments', `NATS_URL ${parsed.error.issues[0]?.message}.`, 'Correct or unset it.');
  await dropEarlierRun(parsed.data).catch((cause) => {
    throw unreachable(parsed.data, cause);
  });
  const address = hideByLook(url.replace(/(^|,|\/\/)[^,/]*@/g, '$1'));
  return { nats: parsed.data, description: `NATS JetStream at ${address}, subjects ${NAMES.subjectPrefix}>` };
}

async function dropEarlierRun(config: NatsConfig): Promise<void> {
  const link = await NatsLink.open(config);
  try {
    await link.stream();
    await link.manager.streams.purge(config.stream);
    // Its tokens and modes, too.
    const state = `KV_${bucketOf(config)}`;
    if (await link.find(state)) await link.manager.streams.delete(state);
  } finally {
    await link.close();
  }
}

async function startNats(program: string, dir: string, { shutdown }: Invocation): Promise<string> {
  const args = ['--jetstream', '--store_dir', join(dir, 'nats'), '--addr', '127.0.0.1', '--port', '-1'];
  // In a group of its own, so that Ctrl-C does not stop it before our last events reach it. The shell then stops it
  // when its input closes, which also happens if we are killed.
  const tether = 'exec 3<&0; (read _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" 3<&-';
  const server = spawn('/bin/sh', ['-c', tether, 'sh', program, ...args], {
    stdio: ['pipe', 'ignore', 'pipe'],
    detached: true,
  });
  const ended = once(server, 'exit');
  shutdown.defer(() => {
    server.stdin.end();
    return ended;
  });
  let last = '';
  for await (last of createInterface({ input: server.stderr })) {
    const address = last.match(/Listening for client connections on (\S+)/)?.[1];
    if (!address) continue;
    // A pipe that nobody reads would fill up and block the server. Leaving the loop pauses it.
    setImmediate(() => server.stderr.resume());
    return `nats://${address}`;
  }
  throw new CutoverError(
    'unavailable',
    `nats-server did not start: ${last}`,
    'Take it off PATH to use the embedded log.',
  );
}
