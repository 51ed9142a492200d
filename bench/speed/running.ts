import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onCleanup, tempDir } from '../../testing/cleanup.ts';
import { freePort, loopback } from '../../testing/server-process.ts';
import { until } from '../../testing/until.ts';
import type { Contender, Launch } from './contenders.ts';
import type { Probe } from './probes.ts';

const REVISION = '2025-11-25';
const INITIALIZE = {
  jsonrpc: '2.0',
  id: 'q0',
  method: 'initialize',
  params: { protocolVersion: REVISION, capabilities: {}, clientInfo: { name: 'bench', version: '1' } },
};
const INITIALIZED = { jsonrpc: '2.0', method: 'notifications/initialized' };

/** An open session over HTTP. */
export interface Door {
  url: string;
  headers: Record<string, string>;
}

export function bodyOf({ method, params }: Probe, n: number): string {
  return JSON.stringify({ jsonrpc: '2.0', id: `q${n}`, method, params });
}

function start({ command: [program = '', ...args], env }: Launch) {
  const child = spawn(program, args, { cwd: tempDir(), env: { PATH: process.env.PATH, ...env } });
  const exited = once(child, 'exit');
  child.stderr.resume();
  async function stop(): Promise<void> {
    const impatience = setTimeout(() => child.kill('SIGKILL'), 3000);
    child.kill('SIGTERM');
    await exited.finally(() => clearTimeout(impatience));
  }
  onCleanup(stop);
  return { child, stop };
}

async function openDoor(url: string, token?: string): Promise<Door> {
  const headers: Door['headers'] = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  if (token) headers.authorization = `Bearer ${token}`;
  const send = (message: object): Promise<Response> =>
    fetch(url, { method: 'POST', headers, body: JSON.stringify(message) });
  const greeting = await until(`${url} answers`, () => send(INITIALIZE).catch(() => undefined), 30_000);
  const session = greeting.headers.get('mcp-session-id');
  await greeting.text();
  Object.assign(headers, { 'mcp-protocol-version': REVISION }, session && { 'mcp-session-id': session });
  await (await send(INITIALIZED)).text();
  return { url, headers };
}

export async function overHttp(contender: Contender, database: string | undefined) {
  const port = await freePort();
  const launch = await contender.launch(database, port);
  const { child, stop } = start(launch);
  child.stdout.resume();
  return {
    pid: child.pid,
    stop,
    door: await openDoor(`http://${loopback}:${port}${launch.path ?? '/mcp'}`, launch.token),
  };
}

export async function overStdio(launch: Launch) {
  const { child, stop } = start(launch);
  const ask = asking(child);
  await ask(JSON.stringify(INITIALIZE));
  child.stdin.write(`${JSON.stringify(INITIALIZED)}\n`);
  return { pid: child.pid, stop, ask };
}

/** Answers are matched by id, so several requests may be open. */
function asking({ stdin, stdout }: ChildProcessWithoutNullStreams): (line: string) => Promise<string> {
  const idOf = (line: string): string | undefined => /"id":"(q\d+)"/.exec(line)?.[1];
  const waiting = new Map<string | undefined, (line: string) => void>();
  createInterface({ input: stdout }).on('line', (line) => {
    const id = idOf(line);
    waiting.get(id)?.(line);
    waiting.delete(id);
  });
  return (line) =>
    new Promise((resolve) => {
      waiting.set(idOf(line), resolve);
      stdin.write(`${line}\n`);
    });
}
