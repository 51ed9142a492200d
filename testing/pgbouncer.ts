import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './cleanup.ts';
import { findProgram } from './programs.ts';
import { freePort, handToUnprivileged, loopback, startServerProcess, unprivileged } from './server-process.ts';

/** Puts PgBouncer, in transaction mode, in front of a database. The URL that it returns keeps the user and password. */
export async function startPgBouncer(database: { url: string }): Promise<{ url: string }> {
  const url = new URL(database.url);
  const port = await freePort();
  const folder = handToUnprivileged(tempDir());
  const users = join(folder, 'users.txt');
  const config = join(folder, 'pgbouncer.ini');

  const quoted = (part: string): string => `"${decodeURIComponent(part).replaceAll('"', '""')}"`;
  writeFileSync(users, `${quoted(url.username)} ${quoted(url.password)}\n`);
  writeFileSync(
    config,
    `[databases]
* = host=${url.hostname} port=${url.port}

[pgbouncer]
listen_addr = ${loopback}
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = ${users}
pool_mode = transaction
`,
  );

  const { bin, env } = findProgram('pgbouncer');
  await startServerProcess({
    // It drops root itself, after loading from a checkout that `nobody` may be unable to enter.
    command: [join(bin, 'pgbouncer'), ...(unprivileged ? ['--user=nobody'] : []), config],
    ready: /process up/,
    stopSignal: 'SIGKILL',
    env,
  });
  url.host = `${loopback}:${port}`;
  return { url: url.href };
}
