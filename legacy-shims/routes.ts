import type { EventLog } from '../streams/event-log.ts';
import type { BodyOf, Mode } from '../streams/events.ts';
import type { Collection, State } from '../streams/state.ts';

/** The modes that a shim can be put in. */
export const routeModes = ['legacy', 'shadow', 'unified'] as const satisfies readonly Mode[];

/** Each shim's mode. It is kept in the state, so that a change by one process reaches the next call of every other. */
export class Routes {
  readonly #routes: Collection<{ mode: Mode }>;
  readonly #log: EventLog;

  constructor(state: State, log: EventLog) {
    this.#routes = state.collection('routes');
    this.#log = log;
  }

  modeOf(shim: string): Mode {
    return this.#routes.get(shim)?.mode ?? 'legacy';
  }

  /** Returns the mode that the shim was in. */
  async move(shim: string, to: Mode, forced?: BodyOf<'mode'>['forced']): Promise<Mode> {
    const from = this.modeOf(shim);
    if (from === to) return from;
    // The event comes first, so that no mode is ever in force without a record of it.
    await this.#log.append({ type: 'mode', shim, from, to, forced });
    await this.#routes.put(shim, { mode: to });
    return from;
  }
}
