/** One step of the story: the lines that tell it, and its figures. */
export interface Chapter {
  lines: string[];
  json: object;
}

/** The counts that are not zero, as `310 match, 4 mismatch`. */
export function tally(counts: Record<string, number>): string {
  return Object.entries(counts)
    .flatMap(([kind, count]) => (count > 0 ? `${count} ${kind}` : []))
    .join(', ');
}
