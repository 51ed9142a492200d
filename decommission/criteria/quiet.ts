import { describeDuration } from '../../core/clock.ts';
import { moment } from '../../core/words.ts';
import { downtimeOf, firstWatched } from '../ledger/watch.ts';
import { type Criterion, fail, pass, unknown } from './criterion.ts';

export const quiet: Criterion = {
  id: 'quiet',
  judge({ ledger: { watch, usage }, settings, now }) {
    const watchedFrom = firstWatched(watch);
    if (watchedFrom === undefined) return unknown('No shim has been watching. Start `cutover serve`.');
    const [last] = [...usage.legacyCallers].sort((one, other) => other[1] - one[1]);
    const start = Math.max(watchedFrom, last?.[1] ?? 0);
    const { period } = settings.quiet;
    // A tolerance as long as the period would let a shim that never ran pass for quiet.
    const gaps = downtimeOf(watch, [start, now], Math.min(settings.coverage.maxDowntime, period / 2));
    const downtime = gaps.reduce((sum, [from, to]) => sum + to - from, 0);
    const earliest = start + period + downtime;
    if (now >= earliest) return pass(`Legacy has answered no real caller since ${moment(start)}.`);

    const since = last
      ? `\`${last[0]}\` last reached legacy at ${moment(last[1])}`
      : `The shim has watched since ${moment(start)}`;
    const extended = downtime > 0 ? `, and no shim was watching for ${describeDuration(downtime)}` : '';
    const detail = `${since}${extended}. Earliest date: ${moment(earliest)}.`;
    return last && now - last[1] < period ? fail(detail) : unknown(detail);
  },
};
