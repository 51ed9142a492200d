import type { EventOf } from '../../streams/events.ts';
import { searchBack, timeAllowance } from '../log-search.ts';
import { type ApiRequest, grantedTargets } from './request.ts';

type Run = EventOf<'isolation'>;
export type PairStatus = Run['pairs'][number]['status'];

export interface Isolation {
  run?: Pick<Run, 'at' | 'seed' | 'pairs'> & {
    targets: string[];
    /** It is from another build, or another configuration of these targets. */
    stale: boolean;
    /** It is older than the checklist takes. */
    expired: boolean;
    /** Pairs of one of these targets with one that is not granted, which is never named. */
    withOthers: Record<PairStatus, number>;
  };
  /** Set where no run was found, and the log was searched only back to this time. */
  searchedTo?: string;
}

export async function isolation(request: ApiRequest): Promise<Isolation> {
  const { run, searchedTo, expired = false } = await latestRun(request);
  const targets = grantedTargets(request);
  if (!run || targets.length === 0) return { searchedTo };
  const withGrantedEnds = (count: number): Run['pairs'] =>
    run.pairs.filter(({ from, to }) => [from, to].filter((end) => targets.includes(end)).length === count);
  const withOthers = { held: 0, failed: 0, unknown: 0 };
  for (const { status } of withGrantedEnds(1)) withOthers[status]++;
  const { build, targets: digests } = request.sources;
  const stale =
    run.build !== build || targets.some((target) => (run.targets[target] ?? digests[target]) !== digests[target]);
  return { run: { at: run.at, seed: run.seed, pairs: withGrantedEnds(2), targets, stale, expired, withOthers } };
}

/** Every ledger holds the latest run. Only a server without shims has none. */
async function latestRun(request: ApiRequest): Promise<{ run?: Run; searchedTo?: string; expired?: boolean }> {
  const { sources, signal } = request;
  const granted = grantedTargets(request);
  const [shim] = [...sources.shims].find(([, target]) => granted.includes(target)) ?? sources.shims.keys();
  if (shim !== undefined) {
    return (await sources.gateOf(shim)).review(({ ledger, settings, now }) => {
      const run = ledger.separation.latest;
      return { run, expired: run && now - Date.parse(run.at) >= settings.isolation.maxAge };
    }, signal);
  }
  const { entries, rest } = await searchBack(sources.log, {
    matches: (event) => event.type === 'isolation',
    limit: 1,
    mayGoOn: timeAllowance(signal),
  });
  return { run: entries[0]?.event, searchedTo: rest?.at };
}
