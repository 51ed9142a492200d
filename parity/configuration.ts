import type { Stamp } from '../streams/events.ts';

/** A stamp's configuration, from the digests of what a process reads once and of the waivers, which it follows. */
export function configurationOf(entry: string, rules: string): string {
  return `${entry}.${rules}`;
}

/** What only a restart changes in a process's stamp. */
export function fixedAtStart({ build, configuration }: Stamp): string {
  return `${build}/${configuration.split('.')[0]}`;
}
