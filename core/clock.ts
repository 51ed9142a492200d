import ms from 'ms';
import { z } from 'zod';

/** Milliseconds since the epoch. Passed in wherever a decision depends on the time. */
export type Clock = () => number;

/** A length of time as people write it, such as `90d`, `15m` or `2 hours`, in milliseconds. */
export const duration = z.string().transform((text, context): number => {
  // `ms` reads a bare number as milliseconds, which nobody who types `--expires 90` means.
  const length = /[a-z]$/i.test(text) ? ms(text as ms.StringValue) : undefined;
  if (length !== undefined && length > 0) return length;
  context.addIssue({ code: 'custom', message: `"${text}" is not a length of time. Write one such as 90d, 12h or 15m` });
  return z.NEVER;
});

export function describeDuration(milliseconds: number): string {
  return ms(Math.round(milliseconds), { long: true });
}
