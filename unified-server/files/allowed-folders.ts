import { randomBytes } from 'node:crypto';
import { access, chmod, constants, type FileHandle, lstat, realpath, rename, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CutoverError } from '../../core/errors.ts';
import { type Content, fileName, Meter } from './content.ts';
import { absent, bytesOf, notRegular, openRegular, writeNew } from './disk.ts';
import type { Near } from './shipment.ts';

const MAX_PATH_LENGTH = 4096;

/** The folders of the user's machine that `connect` may read and write. Everything goes by real paths. */
export class AllowedFolders implements Near {
  readonly paths: readonly string[];

  private constructor(paths: readonly string[]) {
    this.paths = paths;
  }

  static async open(folders: readonly string[], cwd: string): Promise<AllowedFolders> {
    const real = async (folder: string): Promise<string> => {
      // An empty one is an unset variable, and must not open the folder that we happen to start in.
      const path = folder && (await realpath(pathOf(folder, cwd)).catch(() => undefined));
      if (path && (await stat(path)).isDirectory()) return path;
      throw new CutoverError('invalid_arguments', `--allow: "${folder}" is not a folder.`, 'Give one that exists.');
    };
    return new AllowedFolders(await Promise.all(folders.map(real)));
  }

  async input(given: string): Promise<Content> {
    await (await this.#openInput(given)).close();
    return { name: fileName(basename(this.#pathOf(given))), open: async () => bytesOf(() => this.#openInput(given)) };
  }

  /** Only the path that the caller named is ever written. No name that the other side gives is used. */
  async output(given: string): ReturnType<Near['output']> {
    const { path } = await this.#target(given);
    const save = async (content: Content): Promise<undefined> => {
      // The call may have taken minutes.
      const { path, mode } = await this.#target(given);
      const partial = join(dirname(path), `.cutover-${randomBytes(8).toString('hex')}.part`);
      await writeNew(partial, new Meter(content).pass(await content.open()), mode ?? 0o666);
      try {
        if (mode !== undefined) await chmod(partial, mode);
        await rename(partial, path);
      } finally {
        await rm(partial, { force: true });
      }
    };
    return { name: fileName(basename(path)), save };
  }

  async #openInput(given: string): Promise<FileHandle> {
    const path = await this.#inside(this.#pathOf(given), given);
    const checked = await lstat(path);
    // Merely opening a device can do something.
    if (!checked.isFile()) throw notRegular(given);
    const handle = await openRegular(path, given);
    const opened = await handle.stat();
    if (opened.ino === checked.ino && opened.dev === checked.dev) return handle;
    await handle.close();
    throw new CutoverError('invalid_file', `"${given}" was replaced as it was opened.`, 'Call again.');
  }

  async #target(given: string): Promise<{ path: string; mode?: number }> {
    const named = this.#pathOf(given);
    if (this.paths.includes(named)) throw notRegular(given);
    const path = join(await this.#inside(dirname(named), given), basename(named));
    const existing = await lstat(path).catch(absent);
    // Writing through a link would replace a file that the caller did not name.
    if (existing && !existing.isFile()) throw notRegular(given);
    await access(dirname(path), constants.W_OK);
    if (existing) await access(path, constants.W_OK);
    return { path, mode: existing && existing.mode & 0o777 };
  }

  /** Whether something exists outside the folders is not told either. */
  async #inside(path: string, given: string): Promise<string> {
    const real = await realpath(path).catch(() => undefined);
    if (real === undefined && dirname(path) !== path) {
      await this.#inside(dirname(path), given);
      throw new CutoverError('not_found', `There is no "${path}".`, 'Check the path.');
    }
    if (real !== undefined && this.paths.some((folder) => contains(folder, real))) return real;
    throw this.#outside(given);
  }

  #pathOf(given: string): string {
    const [first] = this.paths;
    if (first === undefined || given.length > MAX_PATH_LENGTH) throw this.#outside(given);
    return pathOf(given, first);
  }

  #outside(given: string): CutoverError {
    return new CutoverError(
      'path_refused',
      `"${given.slice(0, 200)}" is not in an allowed folder.`,
      `Allowed: ${this.paths.join(', ') || 'none'}. \`cutover connect URL --allow DIR\` adds one.`,
    );
  }
}

/** A client starts us without a shell, so `~` arrives as it was written. */
function pathOf(written: string, base: string): string {
  if (written.startsWith('file:///')) return fileURLToPath(written);
  return resolve(base, /^~(\/|$)/.test(written) ? homedir() + written.slice(1) : written);
}

function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
