import { closest, distance } from 'fastest-levenshtein';

const MAX_LISTED = 5;

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

/** The first few names, and how many more there are. */
export function listed(names: readonly string[]): string {
  const rest = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** The start of a text that is longer than this, with a mark that it goes on. */
export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/** A time to the minute, the same wherever it is printed. */
export function moment(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

/** What to write in place of an unknown name: the nearest valid one or, where none is near, all of them. */
export function choiceFor(written: string, valid: readonly string[]): string {
  const folded = valid.map((name) => name.toLowerCase());
  const nearest = valid.length > 0 ? closest(written.toLowerCase(), folded) : undefined;
  if (nearest !== undefined && distance(written.toLowerCase(), nearest) <= Math.max(2, nearest.length / 3))
    return `Did you mean "${valid[folded.indexOf(nearest)]}"?`;
  return `There are: ${valid.join(', ') || 'none'}.`;
}
