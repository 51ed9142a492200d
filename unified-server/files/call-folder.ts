import { lstat, mkdir } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import type { Shutdown } from '../../core/shutdown.ts';
import type { Claim } from './allowance.ts';
import { type Content, Meter } from './content.ts';
import { absent, bytesOf, notRegular, openRegular, writeNew } from './disk.ts';
import { Scratch } from './scratch.ts';
import type { Far, Slot } from './shipment.ts';

/** One call's files, where a tool on this machine can reach them. Each has a folder of its own, so that it keeps its name. */
export class CallFolder implements Far {
  readonly #scratch: Scratch;
  readonly #claim: () => Claim;
  readonly #signal: AbortSignal;
  readonly #claims: Claim[] = [];
  readonly #folders: string[] = [];
  readonly #outputs = new Map<string, string>();

  constructor(parent: string, claim: () => Claim, signal: AbortSignal, cleanUp: Shutdown) {
    this.#scratch = new Scratch(parent);
    this.#claim = claim;
    this.#signal = signal;
    cleanUp.defer(() => {
      for (const claimed of this.#claims) claimed.release();
    });
    cleanUp.defer(() => this.#scratch.remove());
  }

  /** A copy, since the tool may change or move what it is given. */
  async input(content: Content): Promise<string> {
    const claim = this.#claim();
    this.#claims.push(claim);
    claim.grow(content.size ?? 0);
    const path = await this.#place(content.name);
    await writeNew(path, new Meter(content).pass(await content.open()), 0o600, this.#signal);
    return path;
  }

  async output({ argument, index }: Slot, name: string): Promise<string> {
    const path = await this.#place(name);
    this.#outputs.set(`${index}/${argument}`, path);
    return path;
  }

  async written({ argument, index }: Slot): ReturnType<Far['written']> {
    const path = this.#outputs.get(`${index}/${argument}`) as string;
    const name = basename(path);
    const found = await lstat(path).catch(absent);
    if (!found) return undefined;
    if (!found.isFile()) throw notRegular(name);
    const open = async () => bytesOf(() => openRegular(path, name));
    return { called: path, content: { name, size: found.size, open } };
  }

  hide(text: string): string {
    const [first] = this.#folders;
    if (first === undefined || !text.includes(dirname(first))) return text;
    const bare = this.#folders.reduce((so, folder) => so.replaceAll(folder + sep, '(temporary)/'), text);
    return bare.replaceAll(dirname(first), '(temporary)');
  }

  async #place(name: string): Promise<string> {
    const folder = join(await this.#scratch.path(), String(this.#folders.length));
    await mkdir(folder);
    this.#folders.push(folder);
    return join(folder, name);
  }
}
