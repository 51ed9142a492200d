/** The sequence numbers seen from one writer, as sorted ranges, so that it grows with the gaps and not the events. */
export type Ranges = [first: number, last: number][];

/** Adds a number, and says whether it is new. */
export function addSequence(ranges: Ranges, seq: number): boolean {
  const index = ranges.findLastIndex(([first]) => first <= seq);
  const before = ranges[index];
  if (before && seq <= before[1]) return false;
  const range: Ranges[number] = before?.[1] === seq - 1 ? before : [seq, seq];
  range[1] = seq;
  if (range !== before) ranges.splice(index + 1, 0, range);
  const next = ranges.indexOf(range, Math.max(index, 0)) + 1;
  const after = ranges[next];
  if (after?.[0] === seq + 1) {
    range[1] = after[1];
    ranges.splice(next, 1);
  }
  return true;
}
