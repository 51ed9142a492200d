import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { digestOf, digestOfText } from './digest.ts';
import type { ModuleFile } from './module-file.ts';

const EXTENSION = extname(import.meta.filename);
/** Building joins all of these into one. */
const SOURCE_FOLDERS = [
  'core',
  'streams',
  'unified-server',
  'parity',
  'legacy-shims',
  'decommission',
  'console',
  'cli',
];
const FOLDERS = EXTENSION === '.js' ? ['cli'] : SOURCE_FOLDERS;

export const version: string = createRequire(import.meta.url)('mcp-cutover/package.json').version;

let digest: string | undefined;

/** A digest of the code that is running, extensions included. Evidence counts only for the build that produced it. */
export function buildDigest(extensions: readonly ModuleFile[]): string {
  return extensions.length === 0
    ? ourDigest()
    : digestOf([ourDigest(), ...extensions.map((file) => file.digest).sort()]);
}

function ourDigest(): string {
  digest ??= digestOf(
    FOLDERS.flatMap((folder) => {
      const root = join(import.meta.dirname, '..', folder);
      return readdirSync(root, { recursive: true, encoding: 'utf8' })
        .filter((file) => extname(file) === EXTENSION && !file.includes('.test.'))
        .sort()
        .map((file) => digestOfText(readFileSync(join(root, file))));
    }),
  );
  return digest;
}
