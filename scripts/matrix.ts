// Runs tests on every supported Postgres. Arguments go to vitest, in place of the folder `unified-server`.
import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cleanUp, tempDir } from '../testing/cleanup.ts';
import { handToUnprivileged, unprivileged } from '../testing/server-process.ts';

const VERSIONS = [14, 15, 16, 17, 18];
const root = join(import.meta.dirname, '..');
const cache = join(root, '.cache/conda');
const tests = process.argv.length > 2 ? process.argv.slice(2) : ['unified-server'];

/** Returns the folder of its programs. Packages are downloaded once, into the cache. */
function install(version: number, parent: string): string {
  const prefix = join(parent, `postgres-${version}`);
  // An interrupted install can leave `bin/` without its libraries.
  const finished = join(prefix, '.installed');
  if (!existsSync(finished)) {
    rmSync(prefix, { recursive: true, force: true });
    const source = ['--override-channels', '-c', 'conda-forge', `postgresql=${version}`];
    const { error, status } = spawnSync('micromamba', ['create', '-y', '-q', '-r', cache, '-p', prefix, ...source], {
      stdio: ['ignore', 2, 2],
    });
    if (error)
      throw new Error('Install micromamba (https://mamba.readthedocs.io): it fetches Postgres from conda-forge.');
    if (status !== 0) throw new Error(`micromamba could not install Postgres ${version}.`);
    writeFileSync(finished, '');
  }
  return join(prefix, 'bin');
}

/** The unprivileged user may be unable to enter root's checkout. A copy would not do: the prefix is in the binaries. */
function programsOf(version: number): string {
  const bin = install(version, cache);
  const runs = spawnSync(join(bin, 'postgres'), ['--version'], { ...unprivileged }).status === 0;
  return runs ? bin : install(version, handToUnprivileged(tempDir()));
}

function passesOn(version: number): boolean {
  const env = { ...process.env, CUTOVER_TEST_PG_BIN: programsOf(version) };
  console.error(`\nPostgres ${version}`);
  return spawnSync('npx', ['vitest', 'run', ...tests], { cwd: root, env, stdio: 'inherit' }).status === 0;
}

try {
  const passed = VERSIONS.filter(passesOn);
  for (const version of VERSIONS) console.log(`Postgres ${version}: ${passed.includes(version) ? 'passed' : 'FAILED'}`);
  process.exitCode = passed.length === VERSIONS.length ? 0 : 1;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
} finally {
  await cleanUp();
}
