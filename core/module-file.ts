import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { digestOfText } from './digest.ts';

/** A user's module, and the digest of its text when it was loaded. */
export interface ModuleFile {
  path: string;
  digest: string;
}

/** Runs an ES module, and gives its default export. It is required, so that reading a configuration stays synchronous. */
export function loadModule(path: string): { file: ModuleFile; exported: unknown } {
  const digest = digestOfText(readFileSync(path));
  return { file: { path, digest }, exported: createRequire(import.meta.url)(path).default };
}
