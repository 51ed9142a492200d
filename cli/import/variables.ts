import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import { envLine } from '../../core/env-file.ts';
import { CutoverError } from '../../core/errors.ts';
import { unused } from '../unused-name.ts';

const REFERENCE = /(\$\{[^{}]+\})/;
/** Claude Code's `${NAME}` and `${NAME:-default}`, `${env:NAME}`, and what only VS Code knows, such as `${input:id}`. */
const PARTS =
  /^\$\{(?:(?:env:)?(?<name>[A-Za-z_]\w*)(?::-(?<fallback>.*))?|(?<asked>(?:input|config|command|workspaceFolder):.+))\}$/;
/** What stands between the variables of a header or a URL. */
const HARMLESS = /^(Bearer |Basic |postgres(ql)?:\/\/|[:/@])?$/i;

export interface Place {
  /** What a variable for it would be named after. */
  label: string;
  secret?: boolean;
  workspace: string;
  /** Variables of the server's own environment. A reference to one is the server's to fill in. */
  own?: readonly string[];
}

/** Turns a client's values into ours, and collects the variables that they need. */
export class Variables {
  /** For the `.env` file. */
  readonly lines: string[] = [];
  /** Those that the client supplies, each with its own way of writing them. */
  readonly fromClient: Record<string, string> = {};
  /** Those whose default is a secret. They are not passed on, since that would print it. */
  readonly withheld = new Set<string>();
  readonly #inFile: ReadonlySet<string>;
  readonly #taken: Set<string>;
  readonly #byValue = new Map<string, string>();
  readonly #byAsked = new Map<string, string>();
  readonly #defaults = new Map<string, string>();

  /** Takes the names that `.env` and the environment have already. */
  constructor(inFile: readonly string[], inEnvironment: readonly string[]) {
    this.#inFile = new Set(inFile);
    this.#taken = new Set([...inFile, ...inEnvironment]);
  }

  /** The value as `cutover.yaml` writes it. No part of a secret one stays in it. */
  written(value: string, place: Place): string {
    // A database's URL is kept once, to be rotated once. Other values that are equal may be so by chance.
    const scope = /^postgres(ql)?:\/\//.test(value) ? '' : place.label;
    return value
      .split(REFERENCE)
      .map((part, index) => (index % 2 === 1 && this.#reference(part, place)) || this.#literal(part, place, scope))
      .join('');
  }

  #literal(text: string, { secret, label }: Place, scope: string): string {
    // A last `$` would escape a reference that follows it.
    return (secret && !HARMLESS.test(text)) || text.endsWith('$') ? this.#store(text, label, scope) : escaped(text);
  }

  #reference(part: string, place: Place): string | undefined {
    const { workspace, own = [] } = place;
    const predefined = new Map([
      ['${userHome}', homedir()],
      ['${workspaceFolder}', workspace],
      ['${workspaceFolderBasename}', basename(workspace)],
      ['${pathSeparator}', sep],
      ['${/}', sep],
    ]).get(part);
    if (predefined !== undefined) return escaped(predefined);
    const { name, fallback, asked } = PARTS.exec(part)?.groups ?? {};
    if (name !== undefined && part === `\${${name}}` && own.includes(name)) return escaped(part);
    const variable = name ?? (asked && this.#variableFor(asked));
    if (!variable) return undefined;
    this.#taken.add(variable);
    if (fallback !== undefined) this.#defineDefault(variable, fallback);
    if (fallback && place.secret) this.withheld.add(variable);
    else this.fromClient[variable] = part;
    return `\${${variable}}`;
  }

  /** A name of ours, since `${input:path}` must not set PATH, nor two inputs share a variable. */
  #variableFor(asked: string): string {
    const name = this.#byAsked.get(asked) ?? this.#newName(asked);
    this.#byAsked.set(asked, name);
    return name;
  }

  #newName(label: string): string {
    return unused(variableName(`cutover_${label}`), this.#taken, '_');
  }

  /** The real environment wins over the file, which is just what a default means. */
  #defineDefault(name: string, value: string): void {
    const earlier = this.#defaults.get(name);
    if (earlier !== undefined && earlier !== value) {
      const hint = 'Give it one default in that file, or use two names, and import again.';
      throw new CutoverError('invalid_file', `The variable ${name} has two different defaults.`, hint);
    }
    if (earlier === undefined && !this.#inFile.has(name)) this.#define(name, value);
    this.#defaults.set(name, value);
  }

  #store(value: string, label: string, scope: string): string {
    const key = `${scope}=${value}`;
    const name = this.#byValue.get(key) ?? this.#newName(label);
    if (!this.#byValue.has(key)) this.#define(name, value);
    this.#byValue.set(key, name);
    return `\${${name}}`;
  }

  #define(name: string, value: string): void {
    const line = envLine(name, value);
    const hint = 'Replace it with a ${VARIABLE} in that file, and import again.';
    if (!line) throw new CutoverError('invalid_file', `The value for ${name} cannot be written to a .env file.`, hint);
    this.lines.push(line);
  }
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
