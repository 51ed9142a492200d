import type { EventOf } from '../../streams/events.ts';
import type { Subject } from '../subject.ts';

/** What isolation runs on this build and configuration showed about one target. */
export interface Separation {
  /** By other target, or by its own name for what needs no other: when it last held in both directions. */
  heldAt: Map<string, number>;
  /** A later good run does not clear this, since a race fails only sometimes. */
  failure?: { at: number; seed: number; from: string; to: string };
  /** The latest run, on whatever build and configuration. */
  latest?: EventOf<'isolation'>;
}

export function emptySeparation(): Separation {
  return { heldAt: new Map() };
}

export function observeIsolation(
  separation: Separation,
  run: EventOf<'isolation'>,
  at: number,
  subject: Subject,
): void {
  const { target, targets, stamp } = subject;
  separation.latest = run;
  const isCurrent = (name: string): boolean => targets[name] !== undefined && run.targets[name] === targets[name];
  if (run.build !== stamp.build || !isCurrent(target)) return;

  const pairs = run.pairs.filter(({ from, to }) => isCurrent(from) && isCurrent(to));
  const ours = pairs.filter(({ from, to }) => from === target || to === target);
  const heldWith = new Map<string, number>();
  for (const { from, to, status } of ours) {
    const other = from === target ? to : from;
    if (status === 'held') heldWith.set(other, (heldWith.get(other) ?? 0) + 1);
  }
  for (const [other, directions] of heldWith) if (directions === 2) separation.heldAt.set(other, at);
  if (run.held || heldWith.size > 0) separation.heldAt.set(target, at);

  // A fault between two others ends the run before it proves ours, and the same code serves ours.
  const failed = (heldWith.size > 0 ? ours : pairs).find(({ status }) => status === 'failed');
  if (failed) separation.failure = { at, seed: run.seed, from: failed.from, to: failed.to };
  else if (!run.held && heldWith.size === 0) separation.heldAt.clear();
}
