import { toCutoverError } from '../../core/errors.ts';

/** A `warn` works as it is, and so leaves the exit status alone. */
export type Finding = { subject: string; message: string } & (
  | { status: 'ok' }
  | { status: 'warn' | 'fail'; fix: string }
);

export function failed(subject: string, thrown: unknown, fix?: string): Finding {
  const { message, hint } = toCutoverError(thrown);
  return { subject, status: 'fail', message, fix: fix ?? hint };
}
