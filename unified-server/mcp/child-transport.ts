import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type JSONRPCMessage, STDIO_DEFAULT_MAX_BUFFER_SIZE } from '@modelcontextprotocol/server';
import { LineTransport } from './line-transport.ts';
import { MAX_ANSWER_DEPTH, type Message, unusableAnswer, type Wire, type WireEvents } from './wire.ts';

/** A server built on the SDK ends its session when its buffer overflows, which would fail everyone's calls. */
const MAX_SENT_BYTES = STDIO_DEFAULT_MAX_BUFFER_SIZE - 64 * 1024;
const GRACE_MS = 1000;
const KEPT_STDERR = 1000;

export interface Command {
  command: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
  cwd?: string;
}

/** Ends a process group when we end, even by SIGKILL: our end of the pipe closes however we go. */
function watchOver(group: number): ChildProcess {
  const script = 'read -r _; kill -s KILL -- "-$0"';
  const watchdog = spawn('/bin/sh', ['-c', script, String(group)], {
    detached: true,
    env: {},
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  // An image without a shell still serves. Its children then end by seeing their input close.
  return watchdog.on('error', () => {});
}

/** Runs an MCP server as a child, in its own process group so that what a launcher such as `npx` starts ends with it. */
export class ChildTransport implements Wire {
  /** The end of what the child wrote to stderr, which usually says why it died. */
  lastWords = '';
  readonly #command: Command;
  readonly #maxBytes: number;
  #child: ChildProcessWithoutNullStreams | undefined;
  #lines: LineTransport | undefined;
  #ended: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(command: Command, maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#command = command;
  }

  async start(events: WireEvents): Promise<void> {
    const { command, args = [], env, cwd } = this.#command;
    const { getDefaultEnvironment } = await import('@modelcontextprotocol/client/stdio');
    if (this.#closed) throw new Error('Connection closed');
    // The child gets PATH, HOME and the like, but none of our secrets.
    const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: true });
    await once(child, 'spawn');
    this.#child = child;
    this.#ended = new Promise((resolve) => child.on('close', resolve)).then(() =>
      events.lost(new Error('Connection closed')),
    );
    const watchdog = watchOver(child.pid as number);
    child.on('exit', () => {
      this.#signal('SIGKILL');
      watchdog.kill('SIGKILL');
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.lastWords = (this.lastWords + text).slice(-KEPT_STDERR);
    });
    this.#lines = new LineTransport(child.stdout, child.stdin, {
      maxBytes: this.#maxBytes,
      maxSentBytes: MAX_SENT_BYTES,
      maxDepth: MAX_ANSWER_DEPTH,
      anyAnswer: true,
      onInvalid: ({ id, error }, pastLimit) => pastLimit && events.refused(id, unusableAnswer(error.message)),
    });
    this.#lines.onmessage = (message) => events.received(message as Message);
    this.#lines.onclose = () => {
      child.stdout.resume();
      void this.close();
    };
    await this.#lines.start();
  }

  async send(message: Message): Promise<void> {
    await this.#lines?.send(message as JSONRPCMessage);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#child?.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      this.#signal(signal);
      await Promise.race([this.#ended, sleep(GRACE_MS, undefined, { ref: false })]);
    }
  }

  #signal(signal: NodeJS.Signals): void {
    const pid = this.#child?.pid;
    if (pid === undefined) return;
    // Once the group is killed its id may be used again, so it is never signalled after that.
    if (signal === 'SIGKILL') this.#child = undefined;
    try {
      process.kill(-pid, signal);
    } catch {
      // The group has already ended.
    }
  }
}
