const QUICK_MS = 10;
/** Up to here, the cause is often a stall of our own thread, such as a checkpoint of the log. */
const LATE_MS = 50;
const NEEDED = 100;
const MAX_CREDIT = 200;
const COST_OF_LATE = 20;

/** Whether round trips to one database have lately been quick. It forgives about one late one in twenty. */
export class Pace {
  #credit = 0;

  get isQuick(): boolean {
    return this.#credit >= NEEDED;
  }

  succeeded(ms: number): void {
    if (ms < QUICK_MS) this.#credit = Math.min(this.#credit + 1, MAX_CREDIT);
    else this.#credit = ms < LATE_MS ? Math.max(this.#credit - COST_OF_LATE, 0) : 0;
  }

  failed(): void {
    this.#credit = 0;
  }
}
