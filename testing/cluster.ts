import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { localhostCertificate } from './certificate.ts';
import { onCleanup, tempDir } from './cleanup.ts';
import { findPostgres, type Programs } from './programs.ts';
import {
  freePort,
  handToUnprivileged,
  loopback,
  type Stoppable,
  startServerProcess,
  unprivileged,
} from './server-process.ts';

export type Settings = Record<string, string | number>;

export interface Cluster extends Stoppable {
  /** The superuser's URL for the database `postgres`. With `tls`, its host is `localhost`. */
  url: string;
  /** With `tls`, the authority that signed the server's certificate. */
  caFile?: string;
  restart(): Promise<void>;
  /** Starts a hot standby that streams from this cluster. */
  standby(): Promise<Cluster>;
}

interface Blueprint {
  host: string;
  password: string;
  settings: Settings;
  caFile?: string;
}

const testSettings: Settings = {
  fsync: 'off',
  max_connections: 300,
  timezone: 'UTC',
  shared_preload_libraries: 'pg_stat_statements',
};

/** The command-line arguments that give `postgres` the settings for tests, and then these. */
export function settingArguments(settings: Settings = {}): string[] {
  return Object.entries({ ...testSettings, ...settings }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
}

export function superuserUrl(host: string, port: number, password: string): string {
  return `postgres://postgres:${password}@${host}:${port}/postgres`;
}

/** Starts a private cluster from binaries, for tests that stop a server or need settings of their own. */
export async function startPostgres(options: { settings?: Settings; tls?: boolean } = {}): Promise<Cluster> {
  const password = randomUUID();
  const passwordFile = join(handToUnprivileged(tempDir()), 'password');
  writeFileSync(passwordFile, password);
  const access = ['--username=postgres', '--auth=scram-sha-256', `--pwfile=${passwordFile}`];
  const data = await createDataDirectory('initdb', [...access, '--encoding=UTF8', '--no-locale']);

  const certificate = options.tls ? localhostCertificate() : undefined;
  const tls = certificate && { ssl: 'on', ssl_cert_file: certificate.certFile, ssl_key_file: certificate.keyFile };
  return serve(data, {
    host: certificate ? 'localhost' : loopback,
    password,
    settings: { ...tls, ...options.settings },
    caFile: certificate?.caFile,
  });
}

async function serve(data: string, blueprint: Blueprint): Promise<Cluster> {
  const { bin, env } = programs();
  const port = await freePort();
  const url = superuserUrl(blueprint.host, port, blueprint.password);
  const address = { listen_addresses: loopback, port, unix_socket_directories: '' };
  const server = await startServerProcess({
    command: [join(bin, 'postgres'), '-D', data, ...settingArguments({ ...address, ...blueprint.settings })],
    ready: /ready to accept (read.only )?connections/,
    stopSignal: 'SIGINT',
    env,
    ...unprivileged,
  });
  return {
    ...server,
    url,
    caFile: blueprint.caFile,
    async restart() {
      await server.stop();
      await server.start();
    },
    async standby() {
      const backup = [`--dbname=${url}`, '--write-recovery-conf', '--checkpoint=fast'];
      return serve(await createDataDirectory('pg_basebackup', backup), blueprint);
    },
  };
}

async function createDataDirectory(program: 'initdb' | 'pg_basebackup', args: string[]): Promise<string> {
  const { bin, env } = programs();
  const data = handToUnprivileged(tempDir());
  await promisify(execFile)(join(bin, program), [`--pgdata=${data}`, '--no-sync', ...args], {
    cwd: tmpdir(),
    env,
    ...unprivileged,
  });
  return data;
}

let found: Programs | undefined;

function programs(): Programs {
  if (!found) {
    found = findPostgres();
    // They may be a temporary copy, which goes at clean-up.
    onCleanup(() => {
      found = undefined;
    });
  }
  return found;
}
