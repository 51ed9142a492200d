import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'dotenv';
import { readTextFile } from './text-file.ts';

/** Holds the variables of a configuration, and lies beside it. */
export function envFileIn(folder: string): string {
  return join(folder, '.env');
}

export function parseEnvFile(path: string): Record<string, string> {
  return parse(readTextFile(path));
}

/** A file that need not exist. */
export function readEnvFile(path: string): Record<string, string> {
  return existsSync(path) ? parseEnvFile(path) : {};
}

/** A line that reads back as this very value. Nothing for a value that no quoting can hold. */
export function envLine(name: string, value: string): string | undefined {
  return ["'", '"', '`', '']
    .map((quote) => `${name}=${quote}${value}${quote}`)
    .find((line) => parse(`${line}\nNEXT='"\`'\n`)[name] === value);
}
