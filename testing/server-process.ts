import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync } from 'node:fs';
import { tmpdir } from 'node:os';
import getPort from 'get-port';
import { onCleanup } from './cleanup.ts';

export const loopback = '127.0.0.1';

const idOfNobody = (flag: '-u' | '-g'): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));

/** Postgres and PgBouncer refuse to run as root, so root runs them as `nobody`. Undefined for anyone else. */
export const unprivileged = process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : undefined;

export function handToUnprivileged(path: string): string {
  if (unprivileged) chownSync(path, unprivileged.uid, unprivileged.gid);
  return path;
}

export function freePort(): Promise<number> {
  return getPort({ host: loopback });
}

/** A server that keeps its address and data while it is stopped. Both methods may be called in either state. */
export interface Stoppable {
  start(): Promise<void>;
  stop(): Promise<void>;
}

interface Launch extends Pick<SpawnOptions, 'env' | 'uid' | 'gid'> {
  command: string[];
  /** What the server logs on stderr once it accepts clients. */
  ready: RegExp;
  stopSignal: 'SIGINT' | 'SIGKILL';
}

/** Starts a server that ends at clean-up, or with this process however that dies. */
export async function startServerProcess({ command, ready, stopSignal, ...options }: Launch): Promise<Stoppable> {
  // The server takes over the shell's process id. The subshell waits for our end of stdin to close.
  const tether = `exec 3<&0; (read _ <&3; kill -s ${stopSignal.slice(3)} $$) >/dev/null 2>&1 & exec "$@" 3<&-`;
  let child: ChildProcess | undefined;
  const running = (): boolean => child?.exitCode === null && child.signalCode === null;

  async function start(): Promise<void> {
    if (running()) return;
    child = spawn('sh', ['-c', tether, 'sh', ...command], {
      ...options,
      cwd: tmpdir(),
      stdio: ['pipe', 'ignore', 'pipe'],
    });
    await untilLogged(child, ready, command);
  }

  async function stop(): Promise<void> {
    if (!child || !running()) return;
    child.kill(stopSignal);
    await once(child, 'exit');
  }

  onCleanup(stop);
  await start();
  return { start, stop };
}

function untilLogged(child: ChildProcess, ready: RegExp, command: string[]): Promise<void> {
  return new Promise((resolve, reject) => {
    let log = '';
    child.stderr?.on('data', function collect(chunk: Buffer) {
      log += chunk;
      if (!ready.test(log)) return;
      // The stream keeps flowing, or a full pipe would block the server.
      child.stderr?.off('data', collect).resume();
      resolve();
    });
    child.once('error', reject);
    child.once('close', () => reject(new Error(`${command[0]} ended before it was ready:\n${log}`)));
  });
}
