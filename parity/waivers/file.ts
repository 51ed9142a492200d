import { existsSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { Document, isSeq, parseDocument, visit } from 'yaml';
import { z } from 'zod';
import { readConfigFile } from '../../core/config-file.ts';
import { byName } from '../../core/names.ts';
import { readTextFile } from '../../core/text-file.ts';
import type { Loss } from '../loss.ts';
import { MAX_WAIVERS, type Waiver, type WrittenWaiver, waiverSchema } from './waiver.ts';

export interface WaiverSource {
  path: string;
  /** Without it, the waivers of every shim in the file apply. */
  shim?: string;
  /** Those of the shim's preset. */
  losses?: readonly Loss[];
}

export function readWaivers({ path, shim, losses = [] }: WaiverSource): Waiver[] {
  const known = losses.map(({ name }) => name);
  const applies = (name: string): boolean => shim === undefined || name === shim;
  const schema = byName(z.array(waiverSchema).max(MAX_WAIVERS).nullable()).superRefine((sections, context) => {
    for (const [section, waivers] of sections) {
      for (const [index, { name, cells }] of (waivers ?? []).entries()) {
        const problem = (message: string, ...keys: string[]): void =>
          context.addIssue({ code: 'custom', path: [section, index, ...keys], message });
        if (waivers?.findIndex((other) => other.name === name) !== index) problem('is used twice', 'name');
        if (applies(section) && cells && 'loss' in cells && !known.includes(cells.loss))
          problem(`is not a loss of this preset, which has: ${known.join(', ') || 'none'}`, 'cells', 'loss');
      }
    }
  });
  // Variables would make the rules differ between the server and the shell that checks them.
  return [...readConfigFile(path, schema, {})].flatMap(([name, waivers]) => (applies(name) && waivers) || []);
}

/** A file that need not exist. */
export function waiversIn(source: WaiverSource): Waiver[] {
  return existsSync(source.path) ? readWaivers(source) : [];
}

/** Gives the waivers as the file now has them. A bad file throws at first, and later leaves the last good rules. */
export function followWaivers(source: WaiverSource, onBadEdit: (error: unknown) => void): () => readonly Waiver[] {
  const versionOf = (): string => {
    const stats = statSync(source.path, { throwIfNoEntry: false, bigint: true });
    return `${stats?.ino}/${stats?.size}/${stats?.ctimeNs}`;
  };
  let version = versionOf();
  let waivers = waiversIn(source);
  return () => {
    try {
      const seen = version;
      version = versionOf();
      if (version !== seen) waivers = waiversIn(source);
    } catch (error) {
      onBadEdit(error);
    }
    return waivers;
  };
}

/** The text of a file that holds only these waivers. */
export function waiversText(shim: string, waivers: readonly WrittenWaiver[]): string {
  return put(new Document({}), shim, waivers);
}

/** Adds waivers to a valid file, each in the place of any of its name. Comments stay. */
export function writeWaivers(path: string, shim: string, waivers: readonly WrittenWaiver[]): void {
  const text = put(parseDocument(existsSync(path) ? readTextFile(path) : ''), shim, waivers);
  // A running server must never read half of the file.
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text);
  renameSync(draft, path);
}

function put(document: Document, shim: string, waivers: readonly WrittenWaiver[]): string {
  const written = document.get(shim);
  const section = isSeq(written) ? written : document.createNode([]);
  if (section !== written) document.set(shim, section);
  section.flow = false;
  for (const waiver of waivers) {
    const node = document.createNode(waiver, { aliasDuplicateObjects: false });
    visit(node, {
      Scalar(_, scalar) {
        if (typeof scalar.value === 'string') scalar.value = scalar.value.replace(/\$\{[A-Za-z_]\w*\}/g, '$$$&');
      },
    });
    const index = section.items.findIndex((_, at) => section.getIn([at, 'name']) === waiver.name);
    if (index < 0) section.add(node);
    else for (const [key, value] of Object.entries(node.toJSON())) section.setIn([index, key], value);
  }
  return document.toString({ lineWidth: 0 });
}
