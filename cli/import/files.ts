import { spawnSync } from 'node:child_process';
import { appendFileSync, chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { envFileIn } from '../../core/env-file.ts';
import { CutoverError } from '../../core/errors.ts';
import { readTextFile } from '../../core/text-file.ts';

const OWNER_ONLY = 0o600;

/** Writes the configuration, and adds to `.env` and `.gitignore` beside it. Gives the files that it has changed. */
export function writeImport(path: string, yaml: string, envLines: readonly string[]): string[] {
  const folder = dirname(path);
  const [envFile, ignoreFile] = [envFileIn(folder), join(folder, '.gitignore')];
  if (existsSync(path))
    throw new CutoverError('conflict', `${path} exists, and stays as it is.`, 'Name a new file with --config.');
  mkdirSync(folder, { recursive: true });
  if (envLines.length > 0 && spawnSync('git', ['ls-files', '--error-unmatch', envFile], { cwd: folder }).status === 0) {
    const hint = 'Run `git rm --cached .env`, or name a file in another folder with --config.';
    throw new CutoverError('conflict', `Git tracks ${envFile}, so secrets cannot go there.`, hint);
  }

  const ignored = linesOf(ignoreFile);
  const ignores = ['.env', '.cutover/'].filter((pattern) => !ignored.includes(pattern));
  if (ignores.length > 0) append(ignoreFile, ignores);
  if (envLines.length > 0) {
    if (existsSync(envFile)) chmodSync(envFile, OWNER_ONLY);
    append(envFile, envLines, OWNER_ONLY);
  }
  writeFileSync(path, yaml, { flag: 'wx' });
  return [path, ...(envLines.length > 0 ? [envFile] : []), ...(ignores.length > 0 ? [ignoreFile] : [])];
}

function linesOf(path: string): string[] {
  return (existsSync(path) ? readTextFile(path) : '').split(/\r?\n/);
}

function append(path: string, lines: readonly string[], mode?: number): void {
  appendFileSync(path, `${linesOf(path).at(-1) ? '\n' : ''}${lines.join('\n')}\n`, { mode });
}
