import type { EventOf } from '../../streams/events.ts';
import type { Subject } from '../subject.ts';

const KEPT_RUNS = 20;

/** What isolation runs on this build and configuration showed about one target. */
export interface Separation {
  /** By other target, or by its own name for what needs no other: when it last held in both directions. */
  heldAt: Map<string, number>;
  /** A later good run does not clear this, since a race fails only sometimes. */
  failure?: { at: number; seed: number; from: string; to: string };
  /** The latest run, on whatever build and configuration. */
  latest?: EventOf<'isolation'>;
}

/** Keeps every run that failed, and the latest others. */
export function observeIsolation(runs: EventOf<'isolation'>[], run: EventOf<'isolation'>): void {
  runs.push(run);
  const [oldest, ...newer] = runs.filter(({ pairs }) => pairs.every(({ status }) => status !== 'failed'));
  if (oldest && newer.length >= KEPT_RUNS) runs.splice(runs.indexOf(oldest), 1);
}

export function separationOf(runs: readonly EventOf<'isolation'>[], subject: Subject): Separation {
  const separation: Separation = { heldAt: new Map() };
  for (const run of runs) addRun(separation, run, Date.parse(run.at), subject);
  return separation;
}

function addRun(separation: Separation, run: EventOf<'isolation'>, at: number, subject: Subject): void {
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
