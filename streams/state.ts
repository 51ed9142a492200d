export interface PutOptions {
  /** The entry reads as absent from this time on, in milliseconds since the epoch. */
  expiresAt?: number;
}

/** Named JSON values of one kind. Reads come from this machine, so they never wait. Treat what they return as frozen. */
export interface Collection<Value> {
  get(key: string): Value | undefined;
  /** In order of key. */
  list(prefix?: string): [key: string, value: Value][];
  put(key: string, value: Value, options?: PutOptions): Promise<void>;
  /** Puts the value only if the key is free, and says whether it did. */
  create(key: string, value: Value, options?: PutOptions): Promise<boolean>;
  delete(key: string): Promise<void>;
}

/** What changes while servers run: tokens, modes and the like. Once a write resolves, every process here sees it. */
export interface State {
  collection<Value>(name: string): Collection<Value>;
  close(): void;
}
