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
}

/** One run of one command. What it registers with `shutdown` is undone when it ends. */
export interface Invocation<Options = object> extends Terminal {
  args: (string | undefined)[];
  options: Options & { config?: string; json?: boolean };
  shutdown: Shutdown;
}

/** What a command found. One of `json` and `text` goes to stdout, and `holds: false` makes the exit status 1. */
export interface Report {
  json: unknown;
  text: string;
  holds?: boolean;
}

export function untilAborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => (signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve)));
}
