import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Clock } from '../core/clock.ts';
import { parseJson } from '../core/json.ts';
import { inTransaction, openSqlite, type Sqlite } from './sqlite.ts';

const MIGRATIONS = [
  `create table entries (
     collection text not null, key text not null, json text not null, expires_at integer,
     primary key (collection, key));
   create index expiring on entries (expires_at) where expires_at is not null;`,
  `alter table entries add column stamp integer;
   alter table entries add column unsent integer not null default 0;
   update entries set stamp = 0 where collection not like 'excerpt%';
   create index unsent on entries (collection, key) where unsent;`,
];

/** A reader trusts its cache for this long before it looks for other processes' writes, and a writer waits it out. */
const TRUST_MS = 10;
/** As reals, since Node refuses to read an integer past 2^53. */
const COLUMNS = 'collection, key, json, cast(expires_at as real) as expiresAt, cast(stamp as real) as stamp';

/** One value of the state, as it is stored. */
export type StateRecord = {
  collection: string;
  key: string;
  /** Empty for a value that was deleted, so that the deletion reaches other machines. */
  json: string;
  expiresAt: number | null;
  /** Of two records of one key, the later holds. Null for one that never leaves this machine. */
  stamp: number | null;
};

export type Change = Omit<StateRecord, 'stamp'> & { local?: boolean };

type Name = Pick<StateRecord, 'collection' | 'key'>;

interface Cached {
  value: unknown;
  until: number;
}

export function isLater(one: StateRecord, other: StateRecord | undefined): boolean {
  return !other || (one.stamp === other.stamp ? one.json > other.json : (one.stamp ?? 0) > (other.stamp ?? 0));
}

/** The file that holds this machine's copy of the state, shared by its processes. */
export class StateFile {
  readonly clock: Clock;
  readonly #sqlite: Sqlite;
  readonly #sql;
  readonly #cache = new LRUCache<string, Cached>({ max: 10_000 });
  /** Records from NATS that the file has refused. They hold all the same, since one may be a revocation. */
  readonly #unsaved = new Map<string, StateRecord>();
  #seenVersion = 0;
  #checkedAt = Number.NEGATIVE_INFINITY;

  constructor(dataDir: string, clock: Clock = Date.now) {
    const sqlite = openSqlite(join(dataDir, 'state.db'), MIGRATIONS);
    // A revocation must survive a power cut, and writes are rare.
    sqlite.exec('pragma synchronous = full; pragma secure_delete = on');
    this.clock = clock;
    this.#sqlite = sqlite;
    this.#sql = {
      one: sqlite.prepare(`select ${COLUMNS} from entries where collection = ? and key = ?`),
      range: sqlite.prepare(
        `select ${COLUMNS} from entries where collection = ? and key >= ? and key < ? order by key`,
      ),
      shared: sqlite.prepare(`select ${COLUMNS} from entries where stamp is not null`),
      unsent: sqlite.prepare(`select ${COLUMNS} from entries where unsent`),
      replace: sqlite.prepare('insert or replace into entries values (?, ?, ?, ?, ?, ?)'),
      sweep: sqlite.prepare('delete from entries where expires_at <= ?'),
      version: sqlite.prepare('pragma data_version'),
    };
  }

  get(collection: string, key: string): unknown {
    return this.#remembered(`${collection}/${key}`, () => {
      const live = this.#live([this.#recordOf({ collection, key })]);
      return { value: live[0] && parseJson(live[0].json), until: firstExpiry(live) };
    });
  }

  list(collection: string, prefix: string): [string, unknown][] {
    return this.#remembered(`${collection}?${prefix}`, () => {
      const live = this.#live(this.#range(collection, prefix));
      return { value: live.map(({ key, json }) => [key, parseJson(json)]), until: firstExpiry(live) };
    }) as [string, unknown][];
  }

  /** The record that a change makes now, later than the one that it replaces whatever the clocks say. */
  stamped({ local, ...change }: Change): StateRecord {
    return { ...change, stamp: local ? null : Math.max(this.clock(), (this.#recordOf(change)?.stamp ?? 0) + 1) };
  }

  /** Says whether it wrote, which `ifFree` does only where the key has no value. */
  write(change: Change, ifFree = false): Promise<boolean> {
    return this.#transaction(() => {
      if (ifFree && this.#live([this.#recordOf(change)]).length > 0) return false;
      this.#store(this.stamped(change), !change.local);
      return true;
    });
  }

  /** Takes records that NATS holds, unless this machine's are later. If that fails, the next call stores them too. */
  async merge(news: readonly StateRecord[]): Promise<void> {
    const records = [...this.#unsaved.values(), ...news];
    if (records.length === 0) return;
    const unsent = new Set(this.unsent().map(nameOf));
    const isWanted = (record: StateRecord): boolean => {
      const stored = this.#storedOf(record);
      if (!stored) return !this.#hasExpired(record);
      return isLater(record, stored) || (unsent.has(nameOf(record)) && !isLater(stored, record));
    };
    try {
      // Every process of a machine sees the same records, and only the first needs to write.
      if (records.some(isWanted)) {
        await this.#transaction(() => {
          for (const record of records) if (isWanted(record)) this.#store(record, false);
        });
      }
      this.#unsaved.clear();
    } catch (error) {
      for (const record of news) if (!this.hasLater(record)) this.#unsaved.set(nameOf(record), record);
      this.#cache.clear();
      throw error;
    }
  }

  hasLater(record: StateRecord): boolean {
    return isLater(this.#recordOf(record) ?? record, record);
  }

  /** All records that other machines should have. */
  shared(): StateRecord[] {
    return (this.#sql.shared.all() as StateRecord[]).filter((record) => !this.#hasExpired(record));
  }

  /** Those written here that NATS has not confirmed. */
  unsent(): StateRecord[] {
    return (this.#sql.unsent.all() as StateRecord[]).filter((record) => !this.#hasExpired(record));
  }

  close(): void {
    this.#sqlite.close();
  }

  #range(collection: string, prefix: string): (StateRecord | undefined)[] {
    const stored = this.#sql.range.all(collection, prefix, `${prefix}\u{10FFFF}`) as StateRecord[];
    const unsaved = [...this.#unsaved.values()].filter(
      (one) => one.collection === collection && one.key.startsWith(prefix),
    );
    if (unsaved.length === 0) return stored;
    const keys = new Set([...stored, ...unsaved].map(({ key }) => key));
    return [...keys].sort().map((key) => this.#recordOf({ collection, key }));
  }

  #recordOf(name: Name): StateRecord | undefined {
    const [stored, unsaved] = [this.#storedOf(name), this.#unsaved.get(nameOf(name))];
    return unsaved && isLater(unsaved, stored) ? unsaved : stored;
  }

  #storedOf({ collection, key }: Name): StateRecord | undefined {
    return this.#sql.one.get(collection, key) as StateRecord | undefined;
  }

  #hasExpired({ expiresAt }: StateRecord): boolean {
    return expiresAt !== null && expiresAt <= this.clock();
  }

  #live(records: (StateRecord | undefined)[]): StateRecord[] {
    return records.filter((record): record is StateRecord => !!record?.json && !this.#hasExpired(record));
  }

  #store({ collection, key, json, expiresAt, stamp }: StateRecord, unsent: boolean): void {
    this.#sql.replace.run(collection, key, json, expiresAt, stamp, Number(unsent));
  }

  async #transaction<Result>(work: () => Result): Promise<Result> {
    const result = inTransaction(this.#sqlite, () => {
      this.#sql.sweep.run(this.clock());
      return work();
    });
    this.#cache.clear();
    await sleep(TRUST_MS + 1);
    return result;
  }

  #remembered(name: string, read: () => Cached): unknown {
    const now = performance.now();
    if (now - this.#checkedAt >= TRUST_MS) {
      this.#checkedAt = now;
      const { data_version } = this.#sql.version.get() as { data_version: number };
      if (data_version !== this.#seenVersion) this.#cache.clear();
      this.#seenVersion = data_version;
    }
    let cached = this.#cache.get(name);
    if (!cached || cached.until <= this.clock()) {
      cached = read();
      this.#cache.set(name, cached);
    }
    return cached.value;
  }
}

export function nameOf({ collection, key }: Name): string {
  return `${collection}/${key}`;
}

function firstExpiry(records: StateRecord[]): number {
  return records.reduce((first, { expiresAt }) => Math.min(first, expiresAt ?? first), Number.POSITIVE_INFINITY);
}
