import type { Clock } from '../core/clock.ts';
import { CutoverError } from '../core/errors.ts';
import { moment } from '../core/words.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { Collection, State } from '../streams/state.ts';

export interface Brownout {
  windows: { from: number; until: number }[];
  /** What callers should use instead. */
  replacement: string;
}

/** Windows in which a shim refuses every call, so that forgotten callers of an old URL come forward. */
export class Brownouts {
  readonly #byShim: Collection<Brownout>;
  readonly #log: EventLog;
  readonly #clock: Clock;

  constructor(state: State, log: EventLog, clock: Clock = Date.now) {
    this.#byShim = state.collection('brownouts');
    this.#log = log;
    this.#clock = clock;
  }

  /** Nothing once its last window is over. */
  of(shim: string): Brownout | undefined {
    return this.#byShim.get(shim);
  }

  /** Replaces any earlier windows. */
  async announce(shim: string, brownout: Brownout): Promise<void> {
    const iso = (time: number): string => new Date(time).toISOString();
    const windows = brownout.windows.map(({ from, until }) => ({ from: iso(from), until: iso(until) }));
    await this.#log.append({ type: 'brownout', shim, windows });
    await this.#byShim.put(shim, brownout, { expiresAt: Math.max(...brownout.windows.map(({ until }) => until)) });
  }

  async end(shim: string): Promise<void> {
    await this.#byShim.delete(shim);
    await this.#log.append({ type: 'brownout', shim, windows: [] });
  }

  /** What a caller is told, if a window is open now. */
  refusal(shim: string): CutoverError | undefined {
    const brownout = this.of(shim);
    const now = this.#clock();
    const open = brownout?.windows.find(({ from, until }) => from <= now && now < until);
    if (!open) return undefined;
    const message = `${shim} is being retired, and refuses all calls until ${moment(open.until)} so that its last callers notice.`;
    return new CutoverError('brownout', message, `Use ${brownout?.replacement} instead.`);
  }
}
