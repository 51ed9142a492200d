/** Takes the name, or else the first of `name-2`, `name-3` and so on that is free. */
export function unused(name: string, taken: Set<string>, separator = '-'): string {
  let free = name;
  for (let count = 2; taken.has(free); count++) free = name + separator + count;
  taken.add(free);
  return free;
}
