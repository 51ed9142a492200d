import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { CutoverError, messageOf } from '../core/errors.ts';

export type Sqlite = DatabaseSync;

const BUSY_TIMEOUT_MS = 5000;
const SQLITE_BUSY = 5;

/**
 * Opens a file that several processes share, and brings it up to date.
 * `migrations[n]` takes the file from version n to n + 1. A released migration is never edited.
 */
export function openSqlite(path: string, migrations: readonly string[]): Sqlite {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const sqlite = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    enableWal(sqlite);
    // In WAL mode a commit then survives the death of the process, without waiting for the disk.
    sqlite.exec('pragma synchronous = normal');
    if (versionOf(sqlite) !== migrations.length) migrate(sqlite, migrations);
    return sqlite;
  } catch (cause) {
    const hint = 'Check that `dataDir` is writable and has room, and that this release is not older than its files.';
    throw new CutoverError('log_unavailable', `Cannot open ${path}: ${messageOf(cause)}`, hint, { cause });
  }
}

/** Runs `work` under the write lock, and commits all of it or none. */
export function inTransaction<Result>(sqlite: Sqlite, work: () => Result): Result {
  sqlite.exec('begin immediate');
  try {
    const result = work();
    sqlite.exec('commit');
    return result;
  } finally {
    // SQLite has already rolled back after some failures, a full disk among them.
    if (sqlite.isTransaction) sqlite.exec('rollback');
  }
}

/** SQLite ignores the busy time-out for this switch, so two processes that make a new file together must retry. */
function enableWal(sqlite: Sqlite): void {
  for (const deadline = performance.now() + BUSY_TIMEOUT_MS; ;) {
    try {
      sqlite.exec('pragma journal_mode = wal');
      return;
    } catch (error) {
      // The higher bits give the reason for being busy.
      if (((error as { errcode: number }).errcode & 0xff) !== SQLITE_BUSY || performance.now() > deadline) throw error;
    }
  }
}

function versionOf(sqlite: Sqlite): number {
  return (sqlite.prepare('pragma user_version').get() as { user_version: number }).user_version;
}

function migrate(sqlite: Sqlite, migrations: readonly string[]): void {
  inTransaction(sqlite, () => {
    const version = versionOf(sqlite);
    if (version > migrations.length) throw new Error(`its format, version ${version}, is from a newer release`);
    for (const migration of migrations.slice(version)) sqlite.exec(migration);
    sqlite.exec(`pragma user_version = ${migrations.length}`);
  });
}
