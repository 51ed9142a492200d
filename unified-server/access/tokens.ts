import { hash, randomBytes } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import { TOKEN_PREFIX } from '../../core/secrets.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { Collection, State } from '../../streams/state.ts';
import type { Principal } from './principal.ts';

export interface TokenRecord extends Principal {
  createdAt: number;
  expiresAt?: number;
  revokedAt?: number;
}

export type TokenStatus = 'active' | 'expired' | 'revoked';

/** A token is 256 random bits, so a fast hash cannot be searched backwards. */
export function hashToken(token: string): string {
  return hash('sha256', token);
}

/** Issues and checks tokens. Only their hashes are stored. */
export class Tokens {
  readonly #byHash: Collection<TokenRecord>;
  readonly #log: EventLog;
  readonly #clock: Clock;

  constructor(state: State, log: EventLog, clock: Clock = Date.now) {
    this.#byHash = state.collection('tokens');
    this.#log = log;
    this.#clock = clock;
  }

  /** Returns the token, which cannot be shown again. */
  async create(principal: Principal, lifetimeMs?: number): Promise<string> {
    const { name } = principal;
    if (this.#active(name).length > 0) {
      const hint = 'Choose another name, or revoke that token first.';
      throw new CutoverError('conflict', `A token named "${name}" is already active.`, hint);
    }
    const token = TOKEN_PREFIX + randomBytes(32).toString('base64url');
    const createdAt = this.#clock();
    const expiresAt = lifetimeMs === undefined ? undefined : createdAt + lifetimeMs;
    await this.#log.append({ type: 'token', action: 'create', name });
    // The harness makes tokens for every run, which should not pile up.
    await this.#byHash.put(
      hashToken(token),
      { ...principal, createdAt, expiresAt },
      principal.harness && { expiresAt },
    );
    return token;
  }

  async revoke(name: string): Promise<void> {
    const active = this.#active(name);
    if (active.length === 0) {
      throw new CutoverError('not_found', `No active token is named "${name}".`, '`cutover token list` shows them.');
    }
    for (const [key, record] of active) {
      const keepUntil = record.harness && { expiresAt: record.expiresAt };
      await this.#byHash.put(key, { ...record, revokedAt: this.#clock() }, keepUntil);
    }
    await this.#log.append({ type: 'token', action: 'revoke', name });
  }

  /** People's tokens, oldest first. */
  list(): (TokenRecord & { status: TokenStatus })[] {
    return this.#byHash
      .list()
      .map(([, record]) => ({ ...record, status: this.#statusOf(record) }))
      .filter((record) => !record.harness)
      .sort((one, other) => one.createdAt - other.createdAt);
  }

  authenticate(token: string): Principal | undefined {
    const record = this.#byHash.get(hashToken(token));
    return record && this.#statusOf(record) === 'active' ? record : undefined;
  }

  #active(name: string): [string, TokenRecord][] {
    return this.#byHash.list().filter(([, record]) => record.name === name && this.#statusOf(record) === 'active');
  }

  #statusOf({ revokedAt, expiresAt }: TokenRecord): TokenStatus {
    if (revokedAt !== undefined) return 'revoked';
    return expiresAt !== undefined && expiresAt <= this.#clock() ? 'expired' : 'active';
  }
}
