import { digestOf } from '../core/digest.ts';
import { hideByLook, REDACTED } from '../core/secrets.ts';
import type { LegacyConfig } from './config.ts';

const SECRET_NAME = '[\\w-]*(?:auth|token|key|secret|passw|pwd|cookie)[\\w-]*';
const SECRET_SETTING = new RegExp(`^${SECRET_NAME}$`, 'i');
const SECRET_FLAG = new RegExp(`^-${SECRET_NAME}$`, 'i');
const SECRET_ASSIGNMENT = new RegExp(`((?:^|[?&;\\s])${SECRET_NAME}=)[^&;\\s]*`, 'gi');

/** A digest of a legacy server's entry that stays the same when its tokens and passwords are rotated. */
export function entryDigest({ token, url, args, env, headers, ...rest }: LegacyConfig): string {
  const hide = (text: string): string =>
    text === token ? REDACTED : hideByLook(text).replace(SECRET_ASSIGNMENT, `$1${REDACTED}`);
  const hideIn = (settings: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(
      Object.entries(settings).map(([name, value]) => [name, SECRET_SETTING.test(name) ? REDACTED : hide(value)]),
    );
  return digestOf({
    ...rest,
    url: url && hide(url),
    args: args?.map((arg, index) => (SECRET_FLAG.test(args[index - 1] ?? '') ? REDACTED : hide(arg))),
    env: hideIn(env),
    headers: hideIn(headers),
  });
}
