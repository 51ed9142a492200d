/** For this long, a call that was left unanswered is also kept from its own token's other clients. */
const LINGER_MS = 30_000;
const MAX_UNANSWERED = 1000;

/** A token's name, or null where one token stands for many people, as another gateway's does. */
export type User = string | null;
export type Utterance = 'question' | 'notice';

/** What a shared server may still be doing for earlier callers, and so must not be taken for a later caller's. */
export class Leftovers {
  /** The only user that has made calls, or null once there are several. */
  #onlyUser: User | undefined;
  /** By request id. Cancelling is only a wish, so nothing but an answer shows that the server has stopped. */
  readonly #unanswered = new Map<unknown, User>();
  /** When each caller last left a call unanswered. */
  readonly #lingering = new Map<unknown, number>();
  readonly #saidBetweenCalls = new Set<Utterance>();

  called(user: User): void {
    this.#onlyUser = this.#onlyUser === undefined || this.#onlyUser === user ? user : null;
  }

  left(id: number, caller: unknown, user: User, now: number): void {
    // Past the limit a user has one entry, which no answer removes.
    this.#unanswered.set(this.#unanswered.size < MAX_UNANSWERED ? id : user, user);
    this.#expire(now);
    this.#lingering.delete(caller);
    this.#lingering.set(caller, now);
  }

  answered(id: unknown): void {
    if (typeof id === 'number') this.#unanswered.delete(id);
  }

  /** Notes that the server spoke while it had no request from us. */
  spokeUnasked(kind: Utterance): void {
    if (this.#onlyUser !== undefined && this.#unanswered.size === 0) this.#saidBetweenCalls.add(kind);
  }

  /** Whether what the server says now could be meant for someone other than this caller. */
  castDoubtOn(kind: Utterance, caller: unknown, user: User, now: number): boolean {
    this.#expire(now);
    return (
      (this.#onlyUser === null && this.#saidBetweenCalls.has(kind)) ||
      [...this.#unanswered.values()].some((other) => other === null || other !== user) ||
      [...this.#lingering.keys()].some((other) => other !== caller)
    );
  }

  #expire(now: number): void {
    for (const [caller, since] of this.#lingering) {
      if (now - since < LINGER_MS) return;
      this.#lingering.delete(caller);
    }
  }
}
