import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { envLine } from '../../core/env-file.ts';
import { CutoverError } from '../../core/errors.ts';

/** Claude Code's `${NAME}` and `${NAME:-default}`, and the `${env:NAME}` and `${input:id}` of VS Code and Cursor. */
const REFERENCE = /(\$\{[^{}]+\})/;
const PARTS = /^\$\{(?:(?:env:)?(?<name>[A-Za-z_]\w*)(?::-(?<fallback>.*))?|input:(?<input>.+))\}$/;
const HARMLESS = /^\W*(Bearer|Basic|postgres(ql)?)?\W*$/i;

export interface Place {
  /** What a variable for it would be named after. */
  label: string;
  secret?: boolean;
  workspace: string;
  /** Variables of the server's own environment. A reference to one is the server's to fill in. */
  own?: Readonly<Record<string, unknown>>;
}

/** Turns a client's values into ours, and collects the variables that they need. */
export class Variables {
  /** For the `.env` file. */
  readonly lines: string[] = [];
  /** Those that the client supplies, each with its own way of writing them. */
  readonly fromClient: Record<string, string> = {};
  readonly #taken: Set<string>;
  readonly #byValue = new Map<string, string>();

  constructor(taken: Iterable<string>) {
    this.#taken = new Set(taken);
  }

  /** The value as `cutover.yaml` writes it. No part of a secret one stays in it. */
  written(value: string, place: Place): string {
    return value
      .split(REFERENCE)
      .map((part, index) => (index % 2 === 1 && this.#reference(part, place)) || this.#literal(part, place))
      .join('');
  }

  #literal(text: string, { secret, label }: Place): string {
    return secret && !HARMLESS.test(text) ? this.#store(text, label) : escaped(text);
  }

  #reference(part: string, place: Place): string | undefined {
    const { workspace, own = {} } = place;
    const predefined = new Map([
      ['${userHome}', homedir()],
      ['${workspaceFolder}', workspace],
      ['${workspaceFolderBasename}', basename(workspace)],
      ['${pathSeparator}', sep],
      ['${/}', sep],
    ]).get(part);
    if (predefined !== undefined) return escaped(predefined);
    const { name, fallback, input } = PARTS.exec(part)?.groups ?? {};
    if (name !== undefined && part === `\${${name}}` && Object.hasOwn(own, name)) return escaped(part);
    const variable = name ?? (input && variableName(input));
    if (!variable) return undefined;
    // The real environment wins over the file, which is just what a default means.
    if (fallback !== undefined && !this.#taken.has(variable)) this.#define(variable, fallback);
    this.#taken.add(variable);
    this.fromClient[variable] = part;
    return `\${${variable}}`;
  }

  #store(value: string, label: string): string {
    const name = this.#byValue.get(value) ?? unused(variableName(`cutover_${label}`), this.#taken, '_');
    if (!this.#byValue.has(value)) this.#define(name, value);
    this.#byValue.set(value, name);
    return `\${${name}}`;
  }

  #define(name: string, value: string): void {
    const line = envLine(name, value);
    const hint = 'Replace it with a ${VARIABLE} in that file, and import again.';
    if (!line) throw new CutoverError('invalid_file', `The value for ${name} cannot be written to a .env file.`, hint);
    this.lines.push(line);
  }
}

/** Takes the name, or else the first of `name-2`, `name-3` and so on that is free. */
export function unused(name: string, taken: Set<string>, separator = '-'): string {
  let free = name;
  for (let count = 2; taken.has(free); count++) free = name + separator + count;
  taken.add(free);
  return free;
}

function variableName(text: string): string {
  return text
    .normalize('NFD')
    .replace(/\p{M}/gu, '')
    .replace(/[\W_]+/g, '_')
    .replace(/^\d/, '_$&')
    .toUpperCase();
}

function escaped(text: string): string {
  return text.replace(/\$\{[A-Za-z_]\w*\}/g, '$$$&');
}
