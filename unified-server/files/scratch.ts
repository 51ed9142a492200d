import { randomBytes } from 'node:crypto';
import { mkdir, readdir, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { absent, codeOf } from './disk.ts';

/** Tells this run from an earlier one with the same process id, as every run in a container has. */
const RUN = `cutover-${process.pid}-${randomBytes(4).toString('hex')}`;
let made = 0;

/** A private folder that lasts no longer than this process. It is made on first use. */
export class Scratch {
  readonly #parent: string;
  readonly #name = `${RUN}-${++made}`;

  constructor(parent: string) {
    this.#parent = parent;
  }

  /** Its real path, which is how a tool that resolves links would print it. */
  async path(): Promise<string> {
    const path = join(this.#parent, this.#name);
    await mkdir(path, { recursive: true, mode: 0o700 });
    return realpath(path);
  }

  remove(): Promise<void> {
    return rm(join(this.#parent, this.#name), { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Removes the folders of processes that were killed. Other processes may share `parent`. */
export async function removeLeftovers(parent: string): Promise<void> {
  for (const name of (await readdir(parent).catch(absent)) ?? []) {
    const pid = Number(/^cutover-(\d+)-[\da-f]{8}-\d+$/.exec(name)?.[1]);
    const isLeft = pid === process.pid ? !name.startsWith(RUN) : pid > 0 && !isRunning(pid);
    if (isLeft) await rm(join(parent, name), { recursive: true, force: true });
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}
