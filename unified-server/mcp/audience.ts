import { digestOf } from '../../core/digest.ts';
import { isObject } from '../../core/json.ts';
import type { Asker } from './pending-call.ts';
import { VIA_KEY } from './tool-source.ts';

/** In `_meta`, between one Cutover and the next, whose one token stands for all of its own: which of them made a call. */
export const USER_KEY = 'cutover/user';

/** What to send under `USER_KEY`. It always covers the caller's own token, so nobody can pass as another. */
export function userOf(asker: Asker): string {
  return digestOf([asker.via?.at(-1) ?? null, asker.principal?.name ?? null, metaOf(asker)[USER_KEY] ?? null]);
}

/**
 * Who may hear what a server says without naming a call. It can say that at any time after the request that caused it,
 * so there is someone only for as long as all requests have been one token's.
 */
export class Audience {
  #only: { token: string; behind: unknown; viaGateway: boolean } | undefined;
  #isShared = false;

  /** Whether two tokens have used the server, here or at a gateway in front. */
  get isShared(): boolean {
    return this.#isShared;
  }

  /** Notes a request before it is sent. One of our own is nobody's. */
  add(asker: Asker = {}): void {
    const token = asker.principal?.name;
    if (token === undefined || this.#isShared) return;
    const meta = metaOf(asker);
    // A gateway that does not say whose call it relays may relay anyone's.
    const behind = meta[USER_KEY] ?? (meta[VIA_KEY] ? Symbol() : undefined);
    this.#only ??= { token, behind, viaGateway: asker.via !== undefined };
    this.#isShared = token !== this.#only.token || behind !== this.#only.behind;
  }

  /**
   * The token whose streams may carry a message outside any call. Such a message reaches every session of a token, and
   * a gateway may hold one for each of its callers, so it never goes from one gateway to another.
   */
  listener(fromGateway: boolean): string | undefined {
    const only = this.#isShared ? undefined : this.#only;
    return only?.behind !== undefined || (fromGateway && only?.viaGateway) ? undefined : only?.token;
  }
}

function metaOf({ back }: Asker): Record<string, unknown> {
  return isObject(back?.params._meta) ? back.params._meta : {};
}
