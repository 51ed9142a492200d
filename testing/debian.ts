import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const cache = join(import.meta.dirname, '../.cache/debian');

type Apt = (tool: 'apt-get' | 'apt-cache', ...args: string[]) => string;

/**
 * Unpacks Debian's build of a package, with the libraries that this system lacks, and returns the root of the tree.
 * It needs no privileges and writes only below `.cache/`.
 */
export function unpackDebian(name: string, packages: (apt: Apt) => string[] = () => [name]): string {
  const root = join(cache, name);
  if (existsSync(root)) return root;

  mkdirSync(cache, { recursive: true });
  const work = mkdtempSync(`${root}.partial-`);
  try {
    try {
      download(aptIn(work), packages);
    } catch {
      // The system's package lists are stale, or were never fetched.
      download(aptWithOwnLists(work), packages);
    }
    const tree = join(work, 'tree');
    for (const file of readdirSync(work).filter((entry) => entry.endsWith('.deb'))) {
      execFileSync('dpkg', ['-x', join(work, file), tree], { stdio: 'pipe' });
    }
    chmodSync(tree, 0o755);
    // Renaming is atomic, so a concurrent run sees a whole tree or none.
    renameSync(tree, root);
  } catch (error) {
    if (!existsSync(root)) {
      const reason = String(error).trim().split('\n').at(-1);
      throw new Error(`Install ${name}: it is missing, and Debian's build could not be unpacked (${reason}).`);
    }
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
  return root;
}

/** The environment in which the programs of an unpacked tree find its libraries. */
export function libraryEnvironment(root: string): NodeJS.ProcessEnv {
  const folders = [join(root, 'usr/lib'), join(root, 'lib')]
    .filter((parent) => existsSync(parent))
    .flatMap((parent) => readdirSync(parent).map((entry) => join(parent, entry)))
    .filter((folder) => /-linux-gnu\w*$/.test(folder));
  return { ...process.env, LD_LIBRARY_PATH: [...folders, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':') };
}

function download(apt: Apt, packages: (apt: Apt) => string[]): void {
  const wanted = packages(apt);
  const plan = apt('apt-get', 'install', '--simulate', '--no-install-recommends', ...wanted);
  const missingLibraries = plan.match(/(?<=^Inst )lib\S+/gm) ?? [];
  apt('apt-get', 'download', ...wanted, ...missingLibraries);
}

function aptIn(work: string, options: string[] = []): Apt {
  const noBinaryCache = ['-o', 'Dir::Cache::pkgcache=', '-o', 'Dir::Cache::srcpkgcache='];
  const noPlannerLog = ['-o', 'Dir::Log::Planner='];
  return (tool, ...args) =>
    execFileSync(tool, [...noBinaryCache, ...noPlannerLog, ...options, ...args], {
      cwd: work,
      env: { ...process.env, LC_ALL: 'C' },
      encoding: 'utf8',
      stdio: 'pipe',
    });
}

function aptWithOwnLists(work: string): Apt {
  const lists = join(work, 'lists');
  mkdirSync(join(lists, 'partial'), { recursive: true });
  // The system's update hooks would write outside the cache.
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'];
  const config = join(work, 'apt.conf');
  writeFileSync(config, hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(''));

  const apt = aptIn(work, ['-c', config, '-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${work}`]);
  try {
    apt('apt-get', 'update');
  } catch {
    // One broken third-party source fails the update, though Debian's lists arrived. If not, the download says so.
  }
  return apt;
}
