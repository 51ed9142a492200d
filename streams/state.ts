import type { Change, StateFile } from './state-file.ts';

/** A machine that is cut off for longer than this can bring a deleted value back. */
const DELETION_LIFE_MS = 365 * 86_400_000;

export interface PutOptions {
  /** The entry reads as absent from this time on, in milliseconds since the epoch. */
  expiresAt?: number;
}

/** Named JSON values of one kind. Reads come from this machine, so they never wait. Treat what they return as frozen. */
export interface Collection<Value> {
  get(key: string): Value | undefined;
  /** In order of key. */
  list(prefix?: string): readonly [key: string, value: Value][];
  put(key: string, value: Value, options?: PutOptions): Promise<void>;
  /** Puts the value only if the key is free, and says whether it did. With replicas, that needs NATS to answer. */
  create(key: string, value: Value, options?: PutOptions): Promise<boolean>;
  delete(key: string): Promise<void>;
}

/** What changes while servers run: tokens, modes and the like. Once a write resolves, every process here sees it. */
export interface State {
  /** A `local` one never leaves this machine. */
  collection<Value>(name: string, options?: { local: true }): Collection<Value>;
  /** Whether other machines may have made changes that this one has not heard of. */
  mayBeStale(): boolean;
}

/** Reads come from `file`. Writes go through `shared`, unless they are local. */
export function stateOn(file: StateFile, shared: Pick<StateFile, 'write'> & { isCutOff?: boolean } = file): State {
  return {
    mayBeStale: () => shared.isCutOff === true,
    collection<Value>(collection: string, { local = false } = {}): Collection<Value> {
      const writer = local ? file : shared;
      const change = (key: string, value?: Value, { expiresAt }: PutOptions = {}): Change => {
        const json = value === undefined ? '' : JSON.stringify(value);
        return { collection, key, json, expiresAt: expiresAt ?? null, local };
      };
      return {
        get: (key) => file.get(collection, key) as Value | undefined,
        list: (prefix = '') => file.list(collection, prefix) as [string, Value][],
        put: async (...entry) => void (await writer.write(change(...entry))),
        create: (...entry) => writer.write(change(...entry), true),
        delete: async (key) =>
          void (await writer.write(change(key, undefined, { expiresAt: file.clock() + DELETION_LIFE_MS }))),
      };
    },
  };
}
