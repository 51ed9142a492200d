import { cpSync, existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { tempDir } from './cleanup.ts';
import { libraryEnvironment, unpackDebian } from './debian.ts';
import { handToUnprivileged } from './server-process.ts';

/** A folder of executables, and the environment that they need. */
export interface Programs {
  bin: string;
  env: NodeJS.ProcessEnv;
}

const debianVersions = 'usr/lib/postgresql';

/** Where a program that Debian packages under its own name is: on this system, or else unpacked. */
export function findProgram(name: 'nats-server' | 'pgbouncer' | 'wrk'): Programs {
  const installed = folderOnPath(name);
  if (installed) return { bin: installed, env: process.env };
  const root = unpackDebian(name);
  return { bin: join(root, name === 'wrk' ? 'usr/bin' : 'usr/sbin'), env: libraryEnvironment(root) };
}

/** Debian's `chromium` command is a script with fixed paths, so an unpacked tree gives the executable behind it. */
export function findChromium(): Programs {
  const installed = pathOf('chromium');
  if (installed) return { bin: dirname(installed), env: process.env };
  // Without a font, text has no size and nothing can be clicked.
  const root = unpackDebian('chromium', () => ['chromium', 'chromium-common', 'fonts-liberation']);
  const fonts = join(tempDir(), 'fonts.conf');
  writeFileSync(fonts, `<fontconfig><dir>${root}/usr/share/fonts</dir><cachedir>${tempDir()}</cachedir></fontconfig>`);
  const env = libraryEnvironment(root);
  // libpulse keeps a part of itself in a folder of its own.
  const folders = env.LD_LIBRARY_PATH?.split(':').flatMap((folder) => [folder, join(folder, 'pulseaudio')]);
  return {
    bin: join(root, 'usr/lib/chromium'),
    env: { ...env, LD_LIBRARY_PATH: folders?.join(':'), FONTCONFIG_FILE: fonts },
  };
}

/** Postgres's programs: those that `CUTOVER_TEST_PG_BIN` names, this system's, or else Debian's, unpacked. */
export function findPostgres(): Programs {
  const chosen = process.env.CUTOVER_TEST_PG_BIN;
  if (chosen) {
    if (!existsSync(join(chosen, 'initdb'))) throw new Error(`CUTOVER_TEST_PG_BIN: ${chosen} holds no initdb.`);
    return { bin: chosen, env: process.env };
  }

  const installed = newestVersion('/');
  if (installed) return copyWithHypopg(installed, (copy) => copyVersion(installed, copy));

  const onPath = folderOnPath('initdb');
  if (onPath) return { bin: onPath, env: process.env };

  const root = unpackDebian('postgresql', (apt) => {
    const version = apt('apt-cache', 'depends', 'postgresql').match(/Depends: postgresql-(\d+)/)?.[1];
    if (!version) throw new Error('apt knows no Postgres server');
    return [`postgresql-${version}`, `postgresql-client-${version}`];
  });
  const unpacked = newestVersion(root);
  if (!unpacked) throw new Error(`${root} holds no Postgres server: delete it and run again.`);
  return copyWithHypopg(unpacked, (copy) => copyTree(root, copy));
}

function pathOf(program: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, program)).find((path) => existsSync(path));
}

function folderOnPath(program: string): string | undefined {
  const found = pathOf(program);
  return found && dirname(realpathSync(found));
}

function newestVersion(root: string): string | undefined {
  const parent = join(root, debianVersions);
  if (!existsSync(parent)) return undefined;
  return readdirSync(parent)
    .filter((version) => existsSync(join(parent, version, 'bin/initdb')))
    .sort((a, b) => Number(a) - Number(b))
    .at(-1);
}

/**
 * Postgres looks for extensions relative to its own executable, so a copy can gain one without touching the system.
 * The copy is temporary because an unprivileged user may be unable to enter a checkout that belongs to root.
 */
function copyWithHypopg(version: string, fill: (copy: string) => void): Programs {
  const copy = handToUnprivileged(tempDir());
  fill(copy);
  if (!existsSync(join(copy, debianVersions, version, 'lib/hypopg.so'))) {
    try {
      copyTree(unpackDebian(`postgresql-${version}-hypopg`), copy);
    } catch (error) {
      console.warn(`Testing without HypoPG. ${(error as Error).message}`);
    }
  }
  return { bin: join(copy, debianVersions, version, 'bin'), env: libraryEnvironment(copy) };
}

function copyVersion(version: string, copy: string): void {
  for (const folder of [join(debianVersions, version), join('usr/share/postgresql', version)]) {
    copyTree(join('/', folder), join(copy, folder));
  }
}

function copyTree(from: string, to: string): void {
  // These hold most of the files, and a server runs without them.
  const bulk = ['bitcode', 'doc', 'locale', 'man'];
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter: (path) => !bulk.includes(basename(path)) });
}
