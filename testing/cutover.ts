import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { stringify } from 'yaml';
import { run } from '../cli/program.ts';
import { parseJson } from '../core/json.ts';
import { onCleanup, tempDir } from './cleanup.ts';

/** The built command, for tests that need a real process. `npm test` builds it first. */
export const BIN = join(import.meta.dirname, '../dist/cli/main.js');

/** Starts a command in this process. `stop` is its Ctrl-C. */
export function startCommand(argv: string[], cwd: string, environment = {}, program = run) {
  const stopping = new AbortController();
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const output = { stdout: '', stderr: '' };
  stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const done = program(argv, { environment, cwd, stdin, stdout, stderr, signal: stopping.signal }).then(
    async (status) => {
      await Promise.all([once(stdout.end(), 'end'), once(stderr.end(), 'end')]);
      return { status, ...output, json: (): any => parseJson(output.stdout) };
    },
  );
  const stop = () => (stopping.abort(), done);
  onCleanup(stop);
  return { stdin, stdout, stderr, output, done, stop };
}

/** Runs the built command as a process. */
export function spawnCommand(cwd: string, argv: string[], environment = {}) {
  const child = spawn(process.execPath, [BIN, ...argv], { cwd, env: { ...process.env, ...environment } });
  const exited = once(child, 'exit');
  onCleanup(() => (child.kill('SIGKILL'), exited));
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  return { child, exited, stderr: () => stderr };
}

function listeningUrl(stderr: NodeJS.ReadableStream, ended: Promise<unknown>): Promise<string> {
  let seen = '';
  return new Promise((resolve, reject) => {
    stderr.on('data', (text) => {
      seen += text;
      const url = seen.match(/Listening on (http[^"]+)"/)?.[1];
      if (url) resolve(url);
    });
    ended.then(() => reject(new Error(`The server ended: ${seen}`)));
  });
}

/** A session of the v1 SDK's client, which shares no code with the server. */
export async function connectClient(url: string, token: string, name = 'test-client') {
  const client = new Client({ name, version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onCleanup(() => client.close());
  return withCall(client);
}

/** Adds `call`, which gives the first block's `text`, its `json` and `isError`. */
export function withCall<C extends { callTool(...args: any[]): Promise<any> }>(client: C) {
  async function call(name: string, args: Record<string, unknown> = {}) {
    const result = await client.callTool({ name, arguments: args });
    const text: string = result.content[0]?.text;
    return {
      text,
      isError: result.isError === true,
      get json(): any {
        return parseJson(text);
      },
    };
  }
  return Object.assign(client, { call });
}

/** A folder with a `cutover.yaml`, and the commands that a user would run in it. */
export function workspace(config: object, environment = {}) {
  const dir = tempDir();
  const configure = (next: object) =>
    writeFileSync(join(dir, 'cutover.yaml'), stringify({ listen: '127.0.0.1:0', ...next }));
  configure(config);
  const cli = (...argv: string[]) => startCommand(argv, dir, environment).done;
  let tokens = 0;

  async function succeed(...argv: string[]) {
    const { status, stdout, stderr } = await cli(...argv);
    if (status !== 0) throw new Error(`cutover ${argv.join(' ')} ended with ${status}: ${stdout}${stderr}`);
    return stdout.trim();
  }

  async function token(...flags: string[]) {
    const name = flags.includes('--name') ? [] : ['--name', `token-${++tokens}`];
    return succeed('token', 'create', ...name, ...flags);
  }

  async function events(type?: string): Promise<any[]> {
    const lines = (await succeed('log', 'export')).split('\n').filter(Boolean);
    return lines.map((line): any => parseJson(line)).filter((event) => !type || event.type === type);
  }

  /** Serves in this process. `connect` makes a token with the given flags, and opens a session on `/mcp`. */
  async function serve(...flags: string[]) {
    const command = startCommand(['serve', ...flags], dir, environment);
    const url = await listeningUrl(command.stderr, command.done);
    const connect = async (...tokenFlags: string[]) => connectClient(`${url}/mcp`, await token(...tokenFlags));
    return { url, connect, stop: command.stop, output: command.output };
  }

  /** Serves from the built command, as a process that can be killed. */
  async function spawnServer() {
    const server = spawnCommand(dir, ['serve'], environment);
    return { url: await listeningUrl(server.child.stderr, server.exited), ...server };
  }

  return { dir, configure, cli, succeed, token, events, serve, spawnServer };
}

/** A product with one instance, `prod`. */
export function product(url: string, schemas = ['app'], settings = {}) {
  return { schemas, instances: { prod: { url } }, ...settings };
}
