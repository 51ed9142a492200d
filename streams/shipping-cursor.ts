import { randomUUID } from 'node:crypto';
import type { Sqlite } from './sqlite.ts';

/** How long the others wait for a shipper that was killed in the middle of a burst. */
const LEASE_MS = 1500;

/** The last event up to which the stream has them all: its place in the store, its id, and its place in the stream. */
export interface Cursor {
  position: number;
  id: string;
  sequence: number;
}

export const START: Cursor = { position: 0, id: '', sequence: 0 };

/**
 * How far this machine has shipped, shared by its processes. The lease only spares them double work:
 * two that ship at once send the same ids in the same order, and only one of them moves the cursor.
 */
export class ShippingCursor {
  readonly #key: { stream: string; holder: string };
  readonly #select;
  readonly #lease;
  readonly #move;
  readonly #release;

  constructor(sqlite: Sqlite, stream: string) {
    this.#key = { stream, holder: randomUUID() };
    this.#select = sqlite.prepare('select position, id, sequence from shipping where stream = ?');
    // `abs`, so that a clock that was set back does not prolong a lease.
    this.#lease = sqlite.prepare(
      `insert into shipping (stream, holder, leased_at) values (:stream, :holder, :now)
       on conflict (stream) do update set holder = :holder, leased_at = :now
       where holder is null or holder = :holder or abs(:now - leased_at) > ${LEASE_MS}`,
    );
    this.#move = sqlite.prepare(
      `update shipping set position = :position, id = :id, sequence = :sequence
       where stream = :stream and id = :fromId and sequence = :fromSequence`,
    );
    this.#release = sqlite.prepare('update shipping set holder = null where stream = :stream and holder = :holder');
  }

  get(): Cursor {
    const { position, id, sequence } = (this.#select.get(this.#key.stream) as Cursor | undefined) ?? START;
    return { position, id, sequence };
  }

  /** Does nothing if another process has moved it meanwhile. */
  move(from: Cursor, to: Cursor): void {
    this.#move.run({ ...to, stream: this.#key.stream, fromId: from.id, fromSequence: from.sequence });
  }

  lease(): boolean {
    return this.#lease.run({ ...this.#key, now: Date.now() }).changes > 0;
  }

  release(): void {
    this.#release.run(this.#key);
  }
}
