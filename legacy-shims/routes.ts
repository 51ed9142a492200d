import { canonicalJson } from '../core/json.ts';
import type { EventLog } from '../streams/event-log.ts';
import type { BodyOf, Mode } from '../streams/events.ts';
import type { Collection, State } from '../streams/state.ts';
import type { Answer, Caller } from '../unified-server/mcp/tool-source.ts';
import { type Canary, isInCanary } from './canary.ts';

export type Route = NonNullable<Answer['route']>;

export interface Setting {
  mode: Mode;
  canary?: Canary;
  /** The legacy server is stopped. Any move to another mode ends this. */
  retired?: true;
}

/** Each shim's mode. It is kept in the state, so that a change by one process reaches the next call of every other. */
export class Routes {
  readonly #routes: Collection<Setting>;
  readonly #state: State;
  readonly #log: EventLog;

  constructor(state: State, log: EventLog) {
    this.#routes = state.collection('routes');
    this.#state = state;
    this.#log = log;
  }

  settingOf(shim: string): Setting {
    return this.#routes.get(shim) ?? { mode: 'legacy' };
  }

  routeOf(shim: string, caller: Caller): Route {
    const { mode, canary } = this.settingOf(shim);
    const moved = mode === 'unified' || (mode === 'canary' && canary && isInCanary(shim, canary, caller));
    return { mode, side: moved ? 'unified' : 'legacy' };
  }

  /** Returns the setting that the shim had. */
  async move(shim: string, to: Setting, why: Pick<BodyOf<'mode'>, 'forced' | 'operator'> = {}): Promise<Setting> {
    const from = this.settingOf(shim);
    const isSame = from.mode === to.mode && canonicalJson(from.canary) === canonicalJson(to.canary);
    // A rollback must also undo a move that this machine has not heard of.
    const stays = isSame && !this.#state.mayBeStale();
    // The event comes first, so that no mode is ever in force without a record of it.
    if (!stays) await this.#log.append({ type: 'mode', shim, from: from.mode, to: to.mode, canary: to.canary, ...why });
    if (!stays || to.retired) await this.#routes.put(shim, to);
    return from;
  }
}
