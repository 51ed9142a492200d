import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Extent, Trimmable } from './retention.ts';
import { openSqlite, type Sqlite } from './sqlite.ts';

// `autoincrement` costs each commit a page. Without it, events that vanish from the end would leave no gap.
const MIGRATIONS = [
  `create table events (position integer primary key autoincrement, json text not null);
   create table shipping (
     stream text primary key, position integer not null default 0, id text not null default '',
     sequence integer not null default 0, holder text, leased_at integer);
   create table identity as select lower(hex(randomblob(8))) as id;`,
];

/** A page of several events is no larger, so that a run of large ones takes little memory. */
const PAGE_BYTES = 1024 * 1024;
const MAX_COMMIT = 128;
/** About a quarter of the commits that fill the write-ahead log. */
const COMMITS_PER_FLUSH = 250;
/** Few enough that no commit waits long behind their removal. */
const TRIM_BATCH = 1000;

export interface StoredEvent {
  position: number;
  json: string;
}

/** The file in which this machine's events are committed, as JSON text in order. */
export class EventStore {
  readonly sqlite: Sqlite;
  readonly #id: string;
  /** By the number of events that each takes. */
  readonly #inserts: ReturnType<Sqlite['prepare']>[] = [];
  readonly #size;
  readonly #select;
  readonly #end;
  readonly #path: string;
  #commits = 0;

  constructor(dataDir: string) {
    this.#path = join(dataDir, 'events.db');
    this.sqlite = openSqlite(this.#path, MIGRATIONS);
    // Moving the write-ahead log into the file waits for the disk, and every call waits with it.
    this.sqlite.exec('pragma wal_autocheckpoint = 4000');
    this.#id = (this.sqlite.prepare('select id from identity').get() as { id: string }).id;
    const next = 'from events where position > ?1 order by position limit ?2';
    this.#size = this.sqlite.prepare(`select total(bytes) as bytes from (select octet_length(json) as bytes ${next})`);
    this.#select = this.sqlite.prepare(
      `select group_concat(position || ' ' || json, char(10)) as page from (select position, json ${next})`,
    );
    this.#end = this.sqlite.prepare('select coalesce(max(position), 0) as position from events');
  }

  /** Takes events off the front of the list as they are committed. What a failure leaves in it is not stored. */
  commit(events: string[]): void {
    while (events.length > 0) {
      // One statement is one transaction, and one crossing into SQLite for all its events.
      const count = Math.min(events.length, MAX_COMMIT);
      this.#inserts[count] ??= this.sqlite.prepare(`insert into events (json) values ${Array(count).fill('(?)')}`);
      this.#inserts[count].run(...events.slice(0, count));
      events.splice(0, count);
      if (++this.#commits % COMMITS_PER_FLUSH === 0) flushAhead(this.#path).catch(() => {});
    }
  }

  after(position: number, limit: number): StoredEvent[] {
    let count = limit;
    while (count > 1 && (this.#size.get(position, count) as { bytes: number }).bytes > PAGE_BYTES) count >>= 1;
    // As one text, since each row that crosses from SQLite costs more than its parsing. JSON has no line feed of its own.
    const { page } = this.#select.get(position, count) as { page: string | null };
    return (page?.split('\n') ?? []).map((line) => {
      const place = line.slice(0, line.indexOf(' '));
      // An event's position is known only once it is committed, so it is added on the way out.
      return {
        position: Number(place),
        json: `${line.slice(place.length + 1, -1)},"store":"${this.#id}","position":${place}}`,
      };
    });
  }

  /** The position of the last event. */
  end(): number {
    return (this.#end.get() as { position: number }).position;
  }

  /** The events up to `limit()`, as retention sees them. The last always stays, since it marks the end. */
  trimmable(limit: () => number = () => this.end()): Trimmable {
    const extent = this.sqlite.prepare(
      `select coalesce((select min(position) from events), 0) as first, (page_count - freelist_count) * page_size as bytes
       from pragma_page_count, pragma_freelist_count, pragma_page_size`,
    );
    const time = this.sqlite.prepare(`select json ->> 'at' as at from events where position = ?`);
    const remove = this.sqlite.prepare(
      `delete from events where position in (select position from events where position < ? order by 1 limit ${TRIM_BATCH})`,
    );
    return {
      extent: async () => ({ ...(extent.get() as Omit<Extent, 'last'>), last: this.end() }),
      timeAt: async (position) => Date.parse((time.get(position) as { at: string } | undefined)?.at ?? '') || undefined,
      async trim(before) {
        while (remove.run(Math.min(before, limit())).changes > 0) await sleep(1);
      },
    };
  }

  close(): void {
    this.sqlite.close();
  }
}

/**
 * Writes the write-ahead log to disk on another thread, which halves the wait of the next checkpoint. That reports any
 * failure.
 */
async function flushAhead(path: string): Promise<void> {
  // Closing a file drops the process's locks on it, and SQLite has none on this one.
  const file = await open(`${path}-wal`, 'r+');
  await file.datasync().finally(() => file.close());
}
