import { isDeepStrictEqual } from 'node:util';
import { CutoverError } from '../../core/errors.ts';
import { listed } from '../../core/words.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { BodyOf } from '../../streams/events.ts';
import type { Collection, State } from '../../streams/state.ts';
import { toolNames } from '../tools/groups.ts';
import { builtInNames, type GatewayConfig, prefixOf } from './config.ts';
import { passes } from './names.ts';

export type Switchable = BodyOf<'switch'>['kind'];

/** What operators have switched off, as `kind/name`. A tool goes by its prefixed name, or by the one that callers see. */
export class Switches {
  readonly #off: Collection<true>;
  readonly #log: EventLog;
  #known: { entries: unknown; off: ReadonlySet<string> } = { entries: [], off: new Set() };

  constructor(state: State, log: EventLog) {
    this.#off = state.collection('switched-off');
    this.#log = log;
  }

  /** The same set until something is switched, by whichever process. */
  off(): ReadonlySet<string> {
    const entries = this.#off.list();
    if (entries !== this.#known.entries) {
      const isSame = isDeepStrictEqual(entries, this.#known.entries);
      this.#known = { entries, off: isSame ? this.#known.off : new Set(entries.map(([key]) => key)) };
    }
    return this.#known.off;
  }

  async set(kind: Switchable, name: string, on: boolean, operator?: string): Promise<void> {
    await this.#log.append({ type: 'switch', kind, name, on, operator });
    await (on ? this.#off.delete(`${kind}/${name}`) : this.#off.put(`${kind}/${name}`, true));
  }
}

/** Refuses what names nothing. A tool's server may not be running, so only its prefix can be checked. */
export function checkSwitchable(config: GatewayConfig, kind: string, name: string): Switchable {
  if (kind !== 'namespace' && kind !== 'server' && kind !== 'tool') {
    throw new CutoverError('invalid_arguments', `"${kind}" cannot be switched.`, 'Write namespace, server or tool.');
  }
  const known =
    kind === 'tool'
      ? [
          ...toolNames(config.extensions?.tools),
          ...[...config.servers.keys()].map((server) => `${prefixOf(config, server)}*`),
          ...[...config.namespaces.values()].flatMap(({ tools }) =>
            Object.values(tools).flatMap(({ name }) => name ?? []),
          ),
        ]
      : [...config[`${kind}s`].keys(), ...builtInNames];
  if (!name.includes('*') && passes({ include: known, exclude: [] }, name)) return kind;
  throw new CutoverError('not_found', `No ${kind} is named "${name}".`, `There are: ${listed(known.reverse())}.`);
}
