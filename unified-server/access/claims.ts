import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { passes } from '../gateway/names.ts';
import { type Principal, ROOT_ENDPOINT } from './principal.ts';
import type { Rule, SignInConfig } from './sign-in-config.ts';

export type Claims = Record<string, unknown>;

/** Names own saved queries and files. No token of ours has a "/" in its name, so none can have a person's. */
const PERSON = 'user/';
const SPACED_CLAIMS = ['scope', 'scp'];

/** What verified claims give on one endpoint. Rules never add up: one's `admin` must not reach another's grants. */
export function principalOf(
  claims: Claims,
  endpoint: string,
  { nameClaim, rules }: Pick<SignInConfig, 'nameClaim' | 'rules'>,
): Principal {
  const given = claimAt(claims, nameClaim);
  if (typeof given !== 'string' || !/^\P{C}{1,255}$/u.test(given)) {
    const hint = 'Have the identity provider add it, or change `signIn.nameClaim`.';
    throw new CutoverError('unauthenticated', `The token has no usable "${nameClaim}" claim.`, hint);
  }
  const name = PERSON + given;
  const written = endpoint === ROOT_ENDPOINT ? '/mcp' : endpoint;
  const rule = rules.find((one) => one.endpoints.includes(written) && holds(one, claims));
  if (!rule) return { name, grants: [], scopes: [], endpoints: [] };
  return { name, grants: rule.grants, scopes: rule.scopes, endpoints: [endpoint], profile: rule.profile };
}

export function isPerson({ name }: Principal): boolean {
  return name.startsWith(PERSON);
}

function holds(rule: Rule, claims: Claims): boolean {
  return Object.entries(rule.claims).every(([name, wanted]) => {
    const claim = claimAt(claims, name);
    const values = typeof claim === 'string' && SPACED_CLAIMS.includes(name) ? claim.split(' ') : [claim].flat();
    return [wanted]
      .flat()
      .some((one) =>
        values.some((value) =>
          typeof one === 'string' && typeof value === 'string'
            ? passes({ include: [one], exclude: [] }, value)
            : one === value,
        ),
      );
  });
}

/** By its whole name, which may be a URL with dots, or else by a path such as `realm_access.roles`. */
function claimAt(claims: Claims, name: string): unknown {
  // With some providers anyone can type any address into their profile.
  if (name === 'email' && String(claims.email_verified) === 'false') return undefined;
  const member = (parent: unknown, key: string): unknown =>
    isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
  return member(claims, name) ?? name.split('.').reduce(member, claims);
}
