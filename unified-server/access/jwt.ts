import { createRemoteJWKSet, errors, type JWTVerifyGetKey, type JWTVerifyOptions, jwtVerify } from 'jose';
import { CutoverError, messageOf } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { type Claims, principalOf } from './claims.ts';
import { discover, PROVIDER_TIMEOUT_MS, reasonOf } from './issuer.ts';
import type { Principal } from './principal.ts';
import type { SignInConfig } from './sign-in-config.ts';

/** With a symmetric algorithm, whoever can check a token can make one. */
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => kind + bits)),
  'EdDSA',
  'Ed25519',
];
const CLOCK_SKEW_SECONDS = 10;
/** A key that we do not know makes us fetch the keys again, but strangers cannot make us do it more often than this. */
const REFETCH_MS = 1000;
const KEYS_FRESH_MS = 10 * 60_000;

/** Checks the JWTs of one identity provider. Nothing is fetched until the first one comes. */
export class SignIn {
  readonly config: SignInConfig;
  readonly #logger: Logger;
  #keys: Promise<JWTVerifyGetKey> | undefined;
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(config: SignInConfig, logger: Logger) {
    this.config = config;
    this.#logger = logger;
  }

  /** `resource` is the endpoint's public URL. Rejects with `unauthenticated`, or `unavailable` where we cannot tell. */
  async authenticate(jwt: string, endpoint: string, resource: string): Promise<Principal> {
    const { issuer, audience = resource } = this.config;
    const claims = await this.#verify(jwt, {
      issuer,
      audience,
      algorithms: ALGORITHMS,
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_SKEW_SECONDS,
    }).catch((thrown) => {
      throw thrown instanceof CutoverError ? thrown : invalid(messageOf(thrown));
    });
    if (claims.cnf !== undefined) throw invalid('it is bound to a key, and only bearer tokens are taken');
    return principalOf(claims, endpoint, this.config);
  }

  async #verify(jwt: string, checks: JWTVerifyOptions): Promise<Claims> {
    try {
      return (await jwtVerify(jwt, this.#keyFor, checks)).payload;
    } catch (thrown) {
      if (!(thrown instanceof errors.JWKSMultipleMatchingKeys)) throw thrown;
      // During a rotation, a token that names no key may be signed with either.
      for await (const key of thrown) {
        const verified = await jwtVerify(jwt, key, checks).catch((error) => {
          if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
        });
        if (verified) return verified.payload;
      }
      throw new errors.JWSSignatureVerificationFailed();
    }
  }

  readonly #keyFor: JWTVerifyGetKey = async (header, token) => {
    try {
      this.#keys ??= this.#openKeys().catch((error) => {
        this.#keys = undefined;
        throw error;
      });
      return await (await this.#keys)(header, token);
    } catch (thrown) {
      if (thrown instanceof errors.JWKSNoMatchingKey || thrown instanceof errors.JWKSMultipleMatchingKeys) throw thrown;
      throw this.#unavailable(thrown);
    }
  };

  async #openKeys(): Promise<JWTVerifyGetKey> {
    const { jwksUrl, issuer } = this.config;
    return createRemoteJWKSet(new URL(jwksUrl ?? (await discover(issuer, 'jwks_uri'))), {
      timeoutDuration: PROVIDER_TIMEOUT_MS,
      cooldownDuration: REFETCH_MS,
      cacheMaxAge: KEYS_FRESH_MS,
    });
  }

  /** The reason goes to the operator, once a minute. The caller is still a stranger. */
  #unavailable(cause: unknown): CutoverError {
    const message = "The identity provider's keys cannot be fetched.";
    if (performance.now() - this.#warnedAt > 60_000) {
      this.#warnedAt = performance.now();
      this.#logger.warn({ issuer: this.config.issuer, reason: reasonOf(cause) }, message);
    }
    return new CutoverError('unavailable', message, 'Try again shortly, with the same token.', { cause });
  }
}

function invalid(reason: string): CutoverError {
  return new CutoverError('unauthenticated', `The token is not valid here: ${reason}.`, 'Sign in again.');
}
