import { CutoverError, cancelled } from '../../core/errors.ts';
import { Roster } from '../../core/roster.ts';
import { patrol } from './patrol.ts';

interface Owner {
  running: number;
  waiting: Roster<number, () => void>;
}

/**
 * Shares a fixed number of connections among tokens. A free one goes to whoever holds the fewest,
 * and nobody may hold the last fifth, so that one token's slow statements leave room for the others.
 */
export class Slots {
  readonly #owners = new Map<string, Owner>();
  readonly #share: number;
  readonly #maxWaiting: number;
  readonly #maxWaitMs: number;
  #free: number;
  #lastTicket = 0;

  constructor(size: number, maxWaiting: number, maxWaitMs: number) {
    this.#free = size;
    this.#share = Math.max(1, size - Math.ceil(size / 5));
    this.#maxWaiting = maxWaiting;
    this.#maxWaitMs = maxWaitMs;
  }

  hasRoomFor(name: string): boolean {
    return this.#free > 0 && (this.#owners.get(name)?.running ?? 0) < this.#share;
  }

  /** Whether its present turns, and this many more, could all wait without any being refused. */
  couldQueue(name: string, more: number): boolean {
    const owner = this.#owners.get(name);
    return (owner ? owner.running + owner.waiting.size : 0) + more <= this.#maxWaiting;
  }

  /** Returns a promise only if the caller must wait. Pair each success with `release`. */
  acquire(name: string, signal?: Pick<AbortSignal, 'aborted'>): Promise<void> | undefined {
    if (signal?.aborted) throw cancelled();
    const owner = this.#owners.get(name) ?? { running: 0, waiting: new Roster() };
    if (this.hasRoomFor(name)) {
      this.#owners.set(name, owner);
      this.#take(owner);
      return undefined;
    }
    if (owner.waiting.size >= this.#maxWaiting)
      throw busy(`${this.#maxWaiting} calls of this token are already waiting`);
    this.#owners.set(name, owner);
    const ticket = ++this.#lastTicket;
    return new Promise((resolve, reject) => {
      const leave = (error?: CutoverError): void => {
        owner.waiting.take(ticket);
        dismiss();
        this.#forgetIfIdle(name, owner);
        if (error) reject(error);
        else resolve();
      };
      const due = performance.now() + this.#maxWaitMs;
      const dismiss = patrol((now) => {
        if (signal?.aborted) leave(cancelled());
        else if (now >= due) leave(busy(`The call waited ${this.#maxWaitMs} ms`));
      });
      owner.waiting.set(ticket, leave);
    });
  }

  release(name: string): void {
    const leaving = this.#owners.get(name) as Owner;
    leaving.running--;
    this.#free++;
    // Among equals the earliest in the map wins, so whoever was just served goes to its end.
    this.#owners.delete(name);
    this.#owners.set(name, leaving);
    this.#forgetIfIdle(name, leaving);

    let next: Owner | undefined;
    for (const owner of this.#owners.values()) {
      if (owner.waiting.size > 0 && owner.running < (next?.running ?? this.#share)) next = owner;
    }
    if (!next) return;
    this.#take(next);
    next.waiting.values().next().value?.();
  }

  #take(owner: Owner): void {
    owner.running++;
    this.#free--;
  }

  #forgetIfIdle(name: string, owner: Owner): void {
    if (owner.running === 0 && owner.waiting.size === 0) this.#owners.delete(name);
  }
}

function busy(what: string): CutoverError {
  return new CutoverError(
    'busy',
    `${what} for a connection.`,
    'Send fewer calls at once, or raise `limits.connections`.',
  );
}
