import { hash, randomBytes } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import { TOKEN_PREFIX } from '../../core/secrets.ts';
import type { EventLog } from '../../streams/event-log.ts';
import type { Collection, State } from '../../streams/state.ts';
import type { Principal } from './principal.ts';

interface TokenRecord extends Principal {
  createdAt: number;
  expiresAt?: number;
  revokedAt?: number;
}

type TokenStatus = 'active' | 'expired' | 'revoked';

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

  /**
   * Returns the token, which cannot be shown again. Files, saved queries, connections and approvals go by a token's
   * name, so only `replace` gives a name out again.
   */
  async create(principal: Principal, lifetimeMs?: number): Promise<string> {
    const { name } = principal;
    const earlier = this.#named(name).map(([, record]) => this.#statusOf(record));
    if (earlier.length === 0) return this.#issue(principal, lifetimeMs);
    const state = earlier.includes('active')
      ? 'is already active'
      : earlier.includes('expired')
        ? 'has expired'
        : 'was revoked';
    const hint = 'Choose another name. For the same caller, add --replace, which hands on its files and saved queries.';
    throw new CutoverError('conflict', `A token named "${name}" ${state}.`, hint);
  }

  /** Gives the same caller a new token, which keeps what the name owns, and revokes the old one. */
  async replace(principal: Principal, lifetimeMs?: number): Promise<string> {
    const old = this.#unrevoked(principal.name);
    // In this order, a failure between the two does not lock the caller out.
    const token = await this.#issue(principal, lifetimeMs);
    if (old.length > 0) await this.#revoke(principal.name, old);
    return token;
  }

  async revoke(name: string): Promise<void> {
    const found = this.#unrevoked(name);
    if (found.length > 0) return this.#revoke(name, found);
    const message = `No active or expired token is named "${name}".`;
    throw new CutoverError('not_found', message, '`cutover token list` shows them.');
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

  async #issue(principal: Principal, lifetimeMs: number | undefined): Promise<string> {
    const token = TOKEN_PREFIX + randomBytes(32).toString('base64url');
    const createdAt = this.#clock();
    const expiresAt = lifetimeMs === undefined ? undefined : createdAt + lifetimeMs;
    await this.#log.append({ type: 'token', action: 'create', name: principal.name });
    // The harness makes tokens for every run, which should not pile up.
    await this.#byHash.put(
      hashToken(token),
      { ...principal, createdAt, expiresAt },
      principal.harness && { expiresAt },
    );
    return token;
  }

  async #revoke(name: string, tokens: [string, TokenRecord][]): Promise<void> {
    for (const [key, record] of tokens) {
      const keepUntil = record.harness && { expiresAt: record.expiresAt };
      await this.#byHash.put(key, { ...record, revokedAt: this.#clock() }, keepUntil);
    }
    await this.#log.append({ type: 'token', action: 'revoke', name });
  }

  #named(name: string): [string, TokenRecord][] {
    return this.#byHash.list().filter(([, record]) => record.name === name);
  }

  #unrevoked(name: string): [string, TokenRecord][] {
    return this.#named(name).filter(([, record]) => record.revokedAt === undefined);
  }

  #statusOf({ revokedAt, expiresAt }: TokenRecord): TokenStatus {
    if (revokedAt !== undefined) return 'revoked';
    return expiresAt !== undefined && expiresAt <= this.#clock() ? 'expired' : 'active';
  }
}
