import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Clock } from '../core/clock.ts';
import { parseJson, stringifyJson } from '../core/json.ts';
import { inTransaction, openSqlite } from './sqlite.ts';
import type { Collection, PutOptions, State } from './state.ts';

const MIGRATIONS = [
  `create table entries (
     collection text not null, key text not null, json text not null, expires_at integer,
     primary key (collection, key));
   create index expiring on entries (expires_at) where expires_at is not null;`,
];

/** A reader trusts its cache for this long before it looks for other processes' writes, and a writer waits it out. */
const TRUST_MS = 2;

interface Row {
  key: string;
  json: string;
  expires_at: number | null;
}

interface Cached {
  value?: unknown;
  expiresAt: number | null;
}

export function openEmbeddedState(dataDir: string, clock: Clock = Date.now): State {
  const sqlite = openSqlite(join(dataDir, 'state.db'), MIGRATIONS);
  // A revocation must survive a power cut, and writes are rare.
  sqlite.exec('pragma synchronous = full; pragma secure_delete = on');
  const selectOne = sqlite.prepare('select key, json, expires_at from entries where collection = ? and key = ?');
  const selectMany = sqlite.prepare(
    `select key, json from entries
     where collection = ? and key >= ? and key < ? and (expires_at is null or expires_at > ?) order by key`,
  );
  const replace = sqlite.prepare('insert or replace into entries values (?, ?, ?, ?)');
  const insert = sqlite.prepare('insert or ignore into entries values (?, ?, ?, ?)');
  const remove = sqlite.prepare('delete from entries where collection = ? and key = ?');
  const sweep = sqlite.prepare('delete from entries where expires_at <= ?');
  const dataVersion = sqlite.prepare('pragma data_version');

  const cache = new LRUCache<string, Cached>({ max: 10_000 });
  let seenVersion = 0;
  let checkedAt = Number.NEGATIVE_INFINITY;

  function dropStaleCache(): void {
    const now = performance.now();
    if (now - checkedAt < TRUST_MS) return;
    checkedAt = now;
    const { data_version } = dataVersion.get() as { data_version: number };
    if (data_version !== seenVersion) cache.clear();
    seenVersion = data_version;
  }

  function get(collection: string, key: string): unknown {
    dropStaleCache();
    const cacheKey = `${collection}/${key}`;
    let cached = cache.get(cacheKey);
    if (!cached) {
      const row = selectOne.get(collection, key) as Row | undefined;
      cached = { value: row && parseJson(row.json), expiresAt: row?.expires_at ?? null };
      cache.set(cacheKey, cached);
    }
    return cached.expiresAt === null || cached.expiresAt > clock() ? cached.value : undefined;
  }

  async function write(change: () => { changes: number }): Promise<boolean> {
    const { changes } = inTransaction(sqlite, () => {
      sweep.run(clock());
      return change();
    });
    cache.clear();
    await sleep(TRUST_MS + 1);
    return changes > 0;
  }

  function collection<Value>(name: string): Collection<Value> {
    const row = (key: string, value: Value, options?: PutOptions): unknown[] => [
      name,
      key,
      stringifyJson(value),
      options?.expiresAt ?? null,
    ];
    return {
      get: (key) => get(name, key) as Value | undefined,
      list: (prefix = '') =>
        (selectMany.all(name, prefix, `${prefix}\u{10FFFF}`, clock()) as Row[]).map(({ key, json }) => [
          key,
          parseJson(json) as Value,
        ]),
      put: async (...entry) => void (await write(() => replace.run(row(...entry)))),
      create: (...entry) => write(() => insert.run(row(...entry))),
      delete: async (key) => void (await write(() => remove.run(name, key))),
    };
  }

  return { collection, close: () => void sqlite.close() };
}
