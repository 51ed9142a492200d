import { canonicalJson } from '../core/json.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { BodyOf, Mode } from '../streams/events.ts';
import type { Collection, State } from '../streams/state.ts';
import type { Answer, Caller } from '../unified-server/mcp/tool-source.ts';
import { type Canary, isInCanary } from './canary.ts';

export type Route = NonNullable<Answer['route']>;

interface Setting {
  mode: Mode;
  canary?: Canary;
}

/** Each shim's mode. It is kept in the state, so that a change by one process reaches the next call of every other. */
export class Routes {
  readonly #routes: Collection<Setting>;
  readonly #log: EventLog;

  constructor(state: State, log: EventLog) {
    this.#routes = state.collection('routes');
    this.#log = log;
  }

  modeOf(shim: string): Mode {
    return this.#settingOf(shim).mode;
  }

  routeOf(shim: string, caller: Caller): Route {
    const { mode, canary } = this.#settingOf(shim);
    const moved = mode === 'unified' || (mode === 'canary' && canary && isInCanary(shim, canary, caller));
    return { mode, side: moved ? 'unified' : 'legacy' };
  }

  /** Returns the mode that the shim was in. */
  async move(shim: string, to: Mode, forced?: BodyOf<'mode'>['forced'], canary?: Canary): Promise<Mode> {
    const before = this.#settingOf(shim);
    const after = { mode: to, canary };
    if (canonicalJson(before) === canonicalJson(after)) return to;
    // The event comes first, so that no mode is ever in force without a record of it.
    await this.#log.append({ type: 'mode', shim, from: before.mode, to, canary, forced });
    await this.#routes.put(shim, after);
    return before.mode;
  }

  #settingOf(shim: string): Setting {
    return this.#routes.get(shim) ?? { mode: 'legacy' };
  }
}
