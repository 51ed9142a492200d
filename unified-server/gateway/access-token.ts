import { z } from 'zod';
import type { Clock } from '../../core/clock.ts';
import { CutoverError } from '../../core/errors.ts';
import { discover, PROVIDER_TIMEOUT_MS, reasonOf } from '../access/issuer.ts';
import type { OAuthConfig } from './credentials.ts';

/** A token is renewed this long before its end, or halfway through a life that is shorter than twice this. */
const RENEW_BEFORE_MS = 60_000;

const granted = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.coerce.number().nullish() });
const refusal = z.object({ error: z.string(), error_description: z.string().default('') });

interface Held {
  token: string;
  renewAt: number;
  expiresAt: number;
}

/** One server's bearer token, from OAuth client credentials. */
export class AccessToken {
  readonly #config: OAuthConfig;
  readonly #origin: string;
  readonly #issued: (secret: string, expiresAt?: number) => void;
  readonly #clock: Clock;
  #held: Held | undefined;
  #asking: Promise<string> | undefined;

  /** `issued` hears of each secret that is not in the configuration, before it is used. */
  constructor(
    config: OAuthConfig,
    serverUrl: string,
    issued: (secret: string, expiresAt?: number) => void,
    clock: Clock = Date.now,
  ) {
    this.#config = config;
    this.#origin = new URL(serverUrl).origin;
    this.#issued = issued;
    this.#clock = clock;
  }

  /** `fetch`, with the token. It follows no redirect, and refuses any other origin than the server's. */
  readonly fetch = async (url: string | URL, init: RequestInit = {}): Promise<Response> => {
    if (new URL(url).origin !== this.#origin) throw new Error(`Its token is only for ${this.#origin}`);
    const send = (token: string): Promise<Response> => {
      const headers = new Headers(init.headers);
      headers.set('authorization', `Bearer ${token}`);
      return fetch(url, { ...init, headers, redirect: init.redirect === 'error' ? 'error' : 'manual' });
    };
    const token = await this.#current();
    const response = await send(token);
    if (response.status !== 401) return response;

    if (this.#held?.token === token) this.#held = undefined;
    // A 401 says that nothing ran, so the request is safe to repeat, unless its body was a stream and is spent.
    if (init.body && typeof init.body !== 'string') return response;
    await response.body?.cancel();
    return send(await this.#current());
  };

  async #current(): Promise<string> {
    const held = this.#held;
    const now = this.#clock();
    if (held && now < held.renewAt) return held.token;
    this.#asking ??= this.#ask().finally(() => {
      this.#asking = undefined;
    });
    if (!held || now >= held.expiresAt) return this.#asking;
    // While the old token lasts, a provider that is slow or down holds up no call.
    this.#asking.catch(() => {});
    return held.token;
  }

  async #ask(): Promise<string> {
    const askedAt = this.#clock();
    const { access_token: token, expires_in: seconds } = await this.#request().catch((cause) => {
      const message = `No OAuth token for ${this.#origin}: ${reasonOf(cause)}`;
      throw new CutoverError('unavailable', message, "Check the server's `oauth` entry, and its provider.", { cause });
    });
    const life = seconds ? seconds * 1000 : Number.POSITIVE_INFINITY;
    this.#issued(token, askedAt + life);
    this.#held = { token, expiresAt: askedAt + life, renewAt: askedAt + life - Math.min(RENEW_BEFORE_MS, life / 2) };
    return token;
  }

  async #request(): Promise<z.infer<typeof granted>> {
    const { clientId, clientSecret, tokenUrl, issuer, scopes, audience, resource, secretIn } = this.#config;
    const inBody = secretIn === 'body' && { client_id: clientId, client_secret: clientSecret };
    const fields = { grant_type: 'client_credentials', scope: scopes.join(' '), audience, resource, ...inBody };
    const basic = btoa(`${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`);
    this.#issued(basic);
    const response = await fetch(tokenUrl ?? (await discover(issuer as string, 'token_endpoint')), {
      method: 'POST',
      headers: { accept: 'application/json', ...(!inBody && { authorization: `Basic ${basic}` }) },
      body: new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => !!field[1])),
      redirect: 'manual',
      signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS),
    });
    const body = await response.json().catch(() => undefined);
    const grant = granted.safeParse(body).data;
    if (response.ok && grant) return grant;
    const said = refusal.safeParse(body).data;
    throw new Error(
      `its provider answered ${response.status}, ${said ? `${said.error} ${said.error_description}`.trim() : 'without a token'}`,
    );
  }
}
