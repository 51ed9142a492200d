const MOMENT = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit' } as const;

export function figure(count: number): string {
  return count.toLocaleString('en');
}

export function milliseconds(length: number): string {
  return `${length < 100 ? length.toFixed(1) : figure(Math.round(length))} ms`;
}

/** In UTC, as the criteria and the log give their times. */
export function timeText(at: number | string, parts: Intl.DateTimeFormatOptions = MOMENT): string {
  return new Date(at).toLocaleString('en-GB', { ...parts, timeZone: 'UTC' });
}

/** A code such as `row_count`, as a label. */
export function labelOf(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll('_', ' ');
}
