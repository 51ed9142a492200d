import type { Readable, Writable } from 'node:stream';
import type { Environment } from '../core/config-file.ts';
import type { Shutdown } from '../core/shutdown.ts';

/** All that a command gets from the process. Tests pass their own. */
export interface Terminal {
  environment: Environment;
  cwd: string;
  stdin: Readable;
  stdout: Writable & { isTTY?: boolean };
  stderr: Writable & { isTTY?: boolean };
  /** Aborted by Ctrl-C or SIGTERM. */
  signal: AbortSignal;
  /** Nothing else runs in this process, so the command may change what holds for all of it, such as the heap's settings. */
  ownsProcess?: boolean;
}

/** One run of one command. What it registers with `shutdown` is undone when it ends. */
export interface Invocation<Options = object> extends Terminal {
  args: (string | undefined)[];
  options: Options & { config?: string; json?: boolean; format?: string; output?: string };
  shutdown: Shutdown;
}

/** One thing that a command checked. `unknown` blocks as `fail` does, and `skipped` proves nothing. */
export interface Case {
  title: string;
  status: 'pass' | 'fail' | 'unknown' | 'skipped';
  detail: string;
}

/** What a command found. It is written in one format, and `holds: false` makes the exit status 1. */
export interface Report {
  json: unknown;
  /** The list `results` of the JSON object, each member as JSON text, where it may be too long to hold in memory. */
  results?: AsyncIterable<string>;
  /** Its first line sums it up. */
  text: string;
  holds?: boolean;
  /** What Markdown and JUnit XML show. */
  suite?: { title: string; cases: readonly Case[] };
}

export function untilAborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));
}
