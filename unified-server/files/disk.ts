import { constants, createWriteStream } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { CutoverError } from '../../core/errors.ts';
import type { Bytes } from './content.ts';

/** Creates a file. Where the bytes end in an error, nothing of it stays. */
export async function writeNew(path: string, bytes: Bytes, mode: number, signal?: AbortSignal): Promise<void> {
  const handle = await open(path, 'wx', mode);
  try {
    await pipeline(bytes, createWriteStream('', { fd: handle }), { signal });
  } catch (error) {
    await handle.close();
    await rm(path, { force: true });
    throw error;
  }
}

/** Follows no link at the path's end, and does not wait for a FIFO's writer. */
export async function openRegular(path: string, shown: string): Promise<FileHandle> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  if ((await handle.stat()).isFile()) return handle;
  await handle.close();
  throw notRegular(shown);
}

/** The file is opened only once its bytes are asked for, so a reader that never starts leaves nothing open. */
export async function* bytesOf(opening: () => Promise<FileHandle>): AsyncGenerator<Uint8Array> {
  yield* (await opening()).createReadStream();
}

export function notRegular(shown: string): CutoverError {
  const hint = 'Folders, links, devices and pipes are not relayed.';
  return new CutoverError('invalid_file', `"${shown}" is not a regular file.`, hint);
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** For `catch`: nothing, where the path does not exist. */
export function absent(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** Node's own message holds a path of this machine, which is not the caller's business. */
export function diskError(thrown: unknown): unknown {
  if (!(thrown instanceof Error && 'syscall' in thrown)) return thrown;
  const message = `A file cannot be read or written: ${codeOf(thrown)}.`;
  return new CutoverError('invalid_file', message, 'Check the free space and the permissions.', { cause: thrown });
}
